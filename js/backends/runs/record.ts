/** Runs an Agent with its events and checkpoints going to the store. */

import type { AgentBoundary, AgentRunOptions } from "../../runtime/agent/options.js";
import { planOf } from "../../runtime/agent/plan.js";
import { runAgent } from "../../runtime/agent/run.js";
import type { NodeWatcher } from "../../runtime/node-events.js";
import { dispatcherOf } from "../../runtime/runtime.js";
import type { Recordings } from "./native.js";
import type { ResumeOptions, RunAgent } from "./types.js";

/** `watcher` is that of a stream. */
export async function advance(
  recordings: Recordings,
  agent: RunAgent,
  id: string,
  options: ResumeOptions,
  watcher?: NodeWatcher,
): Promise<unknown> {
  const plan = planOf(agent?.compiled);
  const dispatcher = dispatcherOf(agent.runtime);
  // Whatever can throw comes before the claim or inside the `try`, so that the run is always let go.
  const { signal, onBoundary } = options;
  const given = { ...options };
  const start = await recordings.begin(id, plan.definition, options);
  if ("result" in start) return start.result;

  const { number, input } = start;
  const record: NodeWatcher = (event) => {
    if ("delta" in event) return watcher?.(event);
    // A slow reader holds a call up before its entry, which must not say that it began.
    if (event.type === "node.started") {
      const note = () => recordings.note(number, event);
      return watcher?.(event)?.then(note) ?? note();
    }
    // A write that fails here also fails the next, which the run does wait for.
    recordings.note(number, event).catch(() => {});
    return watcher?.(event);
  };
  const recorded: AgentRunOptions = {
    ...given,
    stateCheckpoint: { ...start.stateCheckpoint, save: (it) => recordings.save(number, it) },
    ...(onBoundary && {
      async onBoundary(boundary: AgentBoundary) {
        const decision = await onBoundary.call(options, boundary);
        recordings.noteUpdate(number, decision?.update);
        return decision;
      },
    }),
  };
  let result: unknown;
  try {
    result = await runAgent(plan, dispatcher, input, recorded, plan.bindings, record);
  } catch (error) {
    await recordings.end(number, { error, isAborted: signal?.aborted === true });
    throw error;
  }
  await recordings.end(number, { result });
  return result;
}
