/** Starts runs of an Agent, and is the host's side of each. `src/agent/run` conducts them. */

import { core, nativeTask } from "../../bridge/index.js";
import type { NodeType } from "../../contracts/index.js";
import { deepFreeze } from "../../values.js";
import type { Dispatcher } from "../dispatch.js";
import type { RunOptions } from "../graph.js";
import { GraphDispatch } from "../graph-dispatch.js";
import type { NodeWatcher } from "../node-events.js";
import type { ExecutionReporter } from "../observer.js";
import { traced } from "../telemetry.js";
import { AgentValidationError } from "./errors.js";
import type { AgentBoundary, AgentRunOptions } from "./options.js";
import type { Bindings, Placement, Plan, PlanKey } from "./plan.js";

/** What the core conducts any run of an Agent with. */
export type Conduct = [
  ...PlanKey,
  dispatch: AgentDispatch,
  options: object | undefined,
  configuredConcurrency: number,
  isWatched: boolean,
  isTraced: boolean,
  report: ExecutionReporter | undefined,
];

const run = nativeTask<
  (
    ...values: [
      ...Conduct,
      input: unknown,
      onlyGraph: number | undefined,
      bindings: object,
      lendsTo: Placement["lendsTo"],
    ]
  ) => Promise<unknown>
>(core.agent.run);

/** `compiled.run`. It may throw as well as reject. */
export function runAgent(
  plan: Plan,
  dispatcher: Dispatcher,
  input: unknown,
  options: AgentRunOptions,
  bindings: Bindings,
  watcher?: NodeWatcher,
): Promise<unknown> {
  if ("checkpoint" in options) {
    const advice = "use stateCheckpoint for a configured Agent, or runGraph for a Graph checkpoint";
    throw new AgentValidationError("/checkpoint", advice);
  }
  const dispatch = new AgentDispatch(plan, dispatcher, options, watcher);
  const lendsTo = dispatch.place(bindings);
  return dispatch.start(run, input, undefined, bindings, lendsTo);
}

/** `compiled.runGraph`. It may throw as well as reject. */
export function runAgentGraph(
  plan: Plan,
  name: string,
  dispatcher: Dispatcher,
  input: unknown,
  options: RunOptions,
): Promise<unknown> {
  const graph = plan.graphNames.indexOf(name);
  if (graph < 0) throw new AgentValidationError("/graphs", `unknown Graph ${name}`);
  const table =
    options.workers ?? (Object.hasOwn(plan.bindings, name) ? plan.bindings[name] : undefined) ?? {};
  const dispatch = new AgentDispatch(plan, dispatcher, options, undefined);
  const lendsTo = dispatch.place({ [name]: table }, graph);
  return dispatch.start(run, input, graph, table, lendsTo);
}

/** Stands for the options of a run that has none, which the core then need not read. */
export const NO_OPTIONS = Object.freeze({});

export class AgentDispatch extends GraphDispatch {
  #placement!: Placement;

  constructor(
    private readonly plan: Plan,
    dispatcher: Dispatcher,
    private readonly options: Pick<AgentRunOptions, "signal" | "onBoundary">,
    watcher: NodeWatcher | undefined,
  ) {
    super(dispatcher, options.signal, undefined, watcher);
  }

  /** Throws unless each leaf has a Worker. Gives the types of Node that can be lent frozen values. */
  place(bindings = this.plan.bindings, only?: number): Placement["lendsTo"] {
    const { directory, middleware } = this.dispatcher;
    this.#placement = this.plan.place(directory, bindings, only);
    // Middleware may change an input, whichever Worker it is for.
    return middleware.length > 0 ? undefined : this.#placement.lendsTo;
  }

  start<Rest extends unknown[]>(
    conduct: (...values: [...Conduct, ...Rest]) => Promise<unknown>,
    ...rest: Rest
  ): Promise<unknown> {
    const { work, services, report, telemetry } = this.dispatcher;
    const [number, definition] = this.plan.key;
    const options = this.options === NO_OPTIONS ? undefined : this.options;
    const { graphConcurrency } = services.config;
    const [isWatched, isTraced] = [this.watcher !== undefined, telemetry !== undefined];
    const begin = () =>
      conduct(
        number,
        definition,
        this,
        options,
        graphConcurrency,
        isWatched,
        isTraced,
        report,
        ...rest,
      );
    return work.accept(() => traced(telemetry, "agent", definition.id, begin));
  }

  beginGraph(graph: number, runId?: string, executionId?: string, user?: string): void {
    this.program = this.plan.program(graph);
    this.pins = this.#placement.pins[graph];
    this.inner = undefined;
    this.user = user;
    this.span = this.dispatcher.telemetry?.open("graph", this.program.id);
    this.identify(runId, executionId);
  }

  /** `graph` and `leaf` are those whose binding the call shares. */
  introduce(task: number, id: string, node: NodeType, graph = -1, leaf = -1): void {
    this.inner ??= new Map();
    this.inner.set(task, { id, node, workerId: this.#placement.pins[graph]?.[leaf] });
  }

  endGraph(threw: boolean, error: unknown): void {
    this.span?.end(threw, error);
  }

  onBoundary(boundary: AgentBoundary): unknown {
    return this.options.onBoundary?.(deepFreeze(boundary));
  }
}
