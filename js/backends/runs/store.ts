/** The `RunStore` around the core's operations, whatever their storage. */

import { Plan, type PlanKey, planOf } from "../../runtime/agent/plan.js";
import { AgentDispatch, type Conduct } from "../../runtime/agent/run.js";
import { streamOf } from "../../runtime/agent/stream.js";
import type { NodeWatcher } from "../../runtime/node-events.js";
import { dispatcherOf } from "../../runtime/runtime.js";
import type { NewRunOptions, Replay, ResumeOptions, Run, RunAgent, RunStore } from "./types.js";

/** What `src/binding/exports/runs.rs` offers. */
export interface NativeRuns
  extends Pick<RunStore, "cancel" | "fork" | "list" | "get" | "prune" | "close"> {
  run(...values: [...Conduct, input: unknown]): Promise<unknown>;
  resume(...values: [...Conduct, id: unknown]): Promise<unknown>;
  create(...values: [...PlanKey, input: unknown, options: NewRunOptions | undefined]): Promise<Run>;
  replay(id: string, ...plan: PlanKey | []): Promise<Replay>;
  calls: RunStore["readCalls"];
  boundaries: RunStore["readBoundaries"];
  events: RunStore["readEvents"];
}

export function runStoreOf(native: NativeRuns): RunStore {
  const { run, resume, create, replay, calls, boundaries, events, ...rest } = native;
  return {
    run: (agent, input, options) => advance(run, agent, input, options ?? {}),
    create: async (agent, input, options) => create(...planOf(agent?.compiled).key, input, options),
    resume: (agent, id, options) => advance(resume, agent, id, options ?? {}),
    stream: (agent, id, options) =>
      streamOf((hooked, watcher) => advance(resume, agent, id, hooked, watcher), options ?? {}),
    replay: async (id, options) =>
      options?.definition === undefined
        ? replay(id)
        : replay(id, ...new Plan(options.definition).key),
    calls: async (id) => (await calls(id)).calls,
    boundaries: async (id) => (await boundaries(id)).boundaries,
    readCalls: calls,
    readBoundaries: boundaries,
    readEvents: events,
    ...rest,
  };
}

async function advance(
  conduct: NativeRuns["run" | "resume"],
  agent: RunAgent,
  subject: unknown,
  options: ResumeOptions,
  watcher?: NodeWatcher,
): Promise<unknown> {
  const plan = planOf(agent?.compiled);
  const watching: NodeWatcher | undefined = options.onDelta
    ? (event) => {
        if ("delta" in event) options.onDelta?.(event);
        return watcher?.(event);
      }
    : watcher;
  const dispatch = new AgentDispatch(plan, dispatcherOf(agent.runtime), options, watching);
  return dispatch.start(conduct, subject);
}
