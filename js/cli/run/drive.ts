/** Takes a stored run as far as it can go, and tells how it ended. What is shown is up to the caller. */

import { type Run, type RunStore, RunStoreError } from "../../backends/index.js";
import {
  type AgentEvent,
  AgentSuspendedError,
  type ConfiguredAgent,
  failedNode,
  type InteractionOutputInput,
  UncertainGraphCheckpointError,
} from "../../index.js";
import { answerIn } from "../../internal/index.js";
import { Exit } from "../failure.js";
import type { Problem, Source } from "../problems.js";
import type { Project } from "../project.js";
import { restoreContexts } from "./contexts.js";
import { type Ask, type Decisions, Questions } from "./decisions.js";
import { exitOf, problemOf } from "./outcome.js";
import { FailureWatch } from "./unhandled.js";

export interface Setting {
  readonly store: RunStore;
  readonly project: Project;
  /** The text of the definition, if it is at hand. */
  readonly source?: Source;
  readonly decisions?: Decisions;
  /** Whether the Agent's definition may be another than the run's own. */
  readonly allowChangedDefinition?: boolean;
}

/** Whoever started the run. */
export interface Attendant {
  readonly signal: AbortSignal;
  /** Absent if nobody can be asked. */
  readonly ask: Ask | undefined;
  show(event: AgentEvent): void;
}

export interface Outcome {
  readonly run: Run;
  /** A completed run has failed too if it has `errors`. */
  readonly exit: Exit;
  readonly errors: readonly Problem[];
}

export async function drive(
  agent: ConfiguredAgent,
  from: Run,
  setting: Setting,
  attendant: Attendant,
): Promise<Outcome> {
  const { store, project, source, decisions } = setting;
  if (from.callCount > 0)
    await restoreContexts(project.workers.contexts, store, from, decisions?.resolutions);
  const watch = new FailureWatch(from);
  const failure = await untilStopped(agent, from, setting, attendant, watch).catch((error) => {
    // The store's refusal, as of a run that another process has, is not the run's failure.
    if (error instanceof RunStoreError) throw error;
    return { error };
  });
  const run = await store.get(from.id);
  const exit = exitOf(run, failure, attendant.signal);
  if (exit === Exit.Failed)
    return { run, exit, errors: [watch.explained(problemOf(failure?.error, source, run))] };
  const errors = exit === Exit.Done ? await watch.problems(store, run, source) : [];
  const unanswered = answerIn(run.result)?.error;
  if (unanswered) errors.push({ severity: "error", ...unanswered });
  return { run, exit: errors.length > 0 ? Exit.Failed : exit, errors };
}

/** Ends when the run does, or when it waits for a decision that nobody gives. */
async function untilStopped(
  agent: ConfiguredAgent,
  from: Run,
  { store, project: { host }, decisions: given, allowChangedDefinition = false }: Setting,
  { signal, ask, show }: Attendant,
  watch: FailureWatch,
): Promise<undefined> {
  const hooks = host.beforeNode ? { beforeNode: host.beforeNode.bind(host) } : {};
  const questions = new Questions(ask);
  let decisions = await questions.ask(from, given);
  while (!signal.aborted) {
    try {
      const options = { ...decisions, ...hooks, signal, allowChangedDefinition };
      for await (const event of store.stream(agent, from.id, options)) {
        watch.see(event);
        show(event);
      }
      return;
    } catch (error) {
      const waits = [AgentSuspendedError, UncertainGraphCheckpointError];
      // A handler may let one of these through from a run of its own.
      if (!waits.some((it) => error instanceof it) || failedNode(error)) throw error;
    }
    decisions = await questions.ask(await store.get(from.id));
    if (Object.keys({ ...decisions.approvals, ...decisions.resolutions }).length === 0) return;
  }
}

/** What `--json` tells of a run. */
export function jsonOf({ run, errors }: Outcome, deliveries: readonly InteractionOutputInput[]) {
  const { id, status, result, usage, cost, suspended, uncertain } = run;
  const [error, unhandled] = [errors[0], status === "completed" ? errors : []];
  return { id, status, result, error, unhandled, usage, cost, deliveries, suspended, uncertain };
}
