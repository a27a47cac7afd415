/** Takes a run as far as it can go. `ditto run` and `ditto resume` differ only in how they begin. */

import { type Run, type RunStore, RunStoreError } from "../../backends/index.js";
import {
  type AgentDefinition,
  AgentSuspendedError,
  AgentValidationError,
  type ConfiguredAgent,
  failedNode,
  type InteractionOutputInput,
  UncertainGraphCheckpointError,
} from "../../index.js";
import type { Given } from "../command.js";
import { Exit } from "../failure.js";
import { isError, ProblemsError, type Source, showProblems } from "../problems.js";
import type { Project } from "../project.js";
import { STORE_OPTION, storeWords } from "../store.js";
import { stderr, stdout } from "../terminal.js";
import { withAgent } from "./agent.js";
import { restoreContexts } from "./contexts.js";
import { type Decisions, Questions, terminalAsker } from "./decisions.js";
import { Interruption, interruptSignal } from "./interrupt.js";
import { exitOf, nextSteps, problemOf, summaryOf } from "./outcome.js";
import { Progress } from "./progress.js";
import { FailureWatch } from "./unhandled.js";

export const ADVANCE_OPTIONS = {
  ...STORE_OPTION,
  quiet: { short: "q", help: "Show no progress" },
} as const;

export interface Job {
  readonly store: RunStore;
  readonly project: Project;
  readonly definition: AgentDefinition;
  /** The text of the definition, if it is at hand. */
  readonly source?: Source;
  readonly decisions?: Decisions;
  /** Whether `definition` may be another than the run's own. */
  readonly allowChangedDefinition?: boolean;
  /** Gives the run, once all that it needs has started. */
  begin(agent: ConfiguredAgent): Promise<Run>;
}

/** Shows a project's warnings, or throws its problems if it cannot run. */
export function requireSound({ problems }: Project): void {
  if (problems.some(isError)) throw new ProblemsError(problems);
  showProblems(stderr, problems);
}

export async function advance(job: Job, options: Given<typeof ADVANCE_OPTIONS>): Promise<Exit> {
  const session = new Session(job, options);
  try {
    return await withAgent(job.project, job.definition, session.signal, (agent) =>
      session.run(agent),
    );
  } catch (error) {
    const { reason } = session.signal;
    if (reason instanceof Interruption) {
      if (options.json) stdout.json({ error: { message: reason.message } });
      return reason.exit;
    }
    if (error instanceof AgentValidationError)
      throw new ProblemsError([problemOf(error, job.source)]);
    throw error;
  }
}

class Session {
  readonly signal: AbortSignal;
  readonly #job: Job;
  readonly #options: Given<typeof ADVANCE_OPTIONS>;
  readonly #progress: Progress | undefined;
  readonly #deliveries: InteractionOutputInput[] = [];
  readonly #startedAt = performance.now();

  constructor(job: Job, options: Given<typeof ADVANCE_OPTIONS>) {
    this.#job = job;
    this.#options = options;
    this.#progress = options.json || options.quiet ? undefined : new Progress();
    this.signal = interruptSignal(!this.#progress);
    job.project.workers.onDelivery = (delivery) => {
      if (options.json) this.#deliveries.push(delivery);
      else this.#print(delivery.message.content);
    };
  }

  async run(agent: ConfiguredAgent): Promise<Exit> {
    const { store, project, decisions } = this.#job;
    const run = await this.#job.begin(agent);
    if (this.#progress) stderr.line(`Run ${run.id} of ${run.agentId}`);
    if (run.callCount > 0)
      await restoreContexts(project.workers.contexts, store, run, decisions?.resolutions);
    const watch = new FailureWatch(run);
    const failure = await this.#drive(agent, run, watch).catch((error) => {
      // The store's refusal, as of a run that another process has, is not the run's failure.
      if (error instanceof RunStoreError) throw error;
      return { error };
    });
    return this.#report(await store.get(run.id), failure, watch);
  }

  /** Ends when the run does, or when it waits for a decision that nobody gives. */
  async #drive(agent: ConfiguredAgent, from: Run, watch: FailureWatch): Promise<undefined> {
    const { store, project, allowChangedDefinition = false } = this.#job;
    const { signal } = this;
    const { host } = project;
    const hooks = host.beforeNode ? { beforeNode: host.beforeNode.bind(host) } : {};
    const questions = new Questions(this.#options.json ? undefined : terminalAsker(signal));
    let decisions = await questions.ask(from, this.#job.decisions);
    while (!signal.aborted) {
      try {
        const options = { ...decisions, ...hooks, signal, allowChangedDefinition };
        for await (const event of store.stream(agent, from.id, options)) {
          watch.see(event);
          this.#progress?.show(event);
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

  async #report(
    run: Run,
    failure: { error: unknown } | undefined,
    watch: FailureWatch,
  ): Promise<Exit> {
    const { store, source } = this.#job;
    const ending = exitOf(run, failure, this.signal);
    const unhandled = ending === Exit.Done ? await watch.problems(store, run, source) : [];
    const errors =
      ending === Exit.Failed
        ? [watch.explained(problemOf(failure?.error, source, run))]
        : unhandled;
    const [error] = errors;
    const exit = error ? Exit.Failed : ending;
    if (this.#options.json) {
      const { id, status, result, usage, cost, suspended, uncertain } = run;
      const deliveries = this.#deliveries;
      stdout.json({
        id,
        status,
        result,
        error,
        unhandled,
        usage,
        cost,
        deliveries,
        suspended,
        uncertain,
      });
      return exit;
    }
    if (ending === Exit.Done) this.#print(run.result);
    stderr.endLine();
    showProblems(stderr, errors);
    if (this.#progress) stderr.line(summaryOf(run, performance.now() - this.#startedAt));
    for (const step of nextSteps(run, storeWords(this.#options))) stderr.line(step);
    return exit;
  }

  /** Someone who has watched a model write an answer need not see it again. */
  #print(value: unknown): void {
    const wasWatched = value === this.#progress?.lastText && stdout.isTerminal && stderr.isTerminal;
    stderr.endLine();
    if (!wasWatched) stdout.value(value);
  }
}
