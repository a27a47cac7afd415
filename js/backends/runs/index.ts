/** Durable runs. The rules are in `src/backends/sqlite/runs`. */

import { planOf } from "../../runtime/agent/plan.js";
import { streamOf } from "../../runtime/agent/stream.js";
import { openRuns } from "./native.js";
import { advance } from "./record.js";
import { replay } from "./replay.js";
import type { RunStore } from "./types.js";

export type * from "./types.js";

/**
 * Opens the file, or creates it in a directory that exists. Throws if it is corrupt or of a newer
 * version. Do not hold it open through another SQLite, such as `node:sqlite`, in the same process.
 */
export function openRunStore(path: string): RunStore {
  const { recordings, replays, create, release: _, ...rest } = openRuns(path, {});
  /** `run` takes two steps, and closing must not come between them. */
  const runs = new Set<Promise<unknown>>();
  const store: RunStore = {
    ...rest,
    create: async (agent, input, options) =>
      create(planOf(agent?.compiled).definition, input, options),
    resume: (agent, id, options) => advance(recordings, agent, id, options ?? {}),
    async run(agent, input, options) {
      const run = store
        .create(agent, input, options)
        .then(({ id }) => store.resume(agent, id, options));
      runs.add(run);
      return run.finally(() => runs.delete(run));
    },
    stream: (agent, id, options) =>
      streamOf((hooked, watcher) => advance(recordings, agent, id, hooked, watcher), options ?? {}),
    replay: (id, options) => replay(replays, id, options),
    async close() {
      if (runs.size > 0) await Promise.allSettled(runs);
      await rest.close();
    },
  };
  return store;
}
