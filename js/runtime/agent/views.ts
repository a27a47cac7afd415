/** A plan as ordinary Graphs, a source map and a plan Loop, for hosts that inspect or compose it. */

import { core, nativeFunction, nativeObject, nativeTask } from "../../bridge/index.js";
import type { NodeType } from "../../contracts/index.js";
import { deepFreeze, defineLazily } from "../../values.js";
import { ExecutionGraph, type GraphTask } from "../graph.js";
import { type GraphPlan, graphStep } from "../loop.js";
import { type ManagedTask, PERFORM, type Results } from "../program.js";
import {
  type CheckedCalls,
  checkedCalls,
  type Decision,
  type Evaluate,
  type Plan,
  type PlanKey,
  reuseFor,
  Step,
} from "./plan.js";

/** Where a leaf was declared, and through which calls it is reached. */
export interface AgentNodeSource {
  readonly graphId: string;
  readonly nodeId: string;
  /** A pointer to the declaration. */
  readonly path: string;
  readonly invocationPath: readonly string[];
}

export type AgentGraphs = Readonly<
  Record<string, ExecutionGraph<unknown, Record<string, unknown>>>
>;
export type AgentSourceMap = Readonly<Record<string, Readonly<Record<string, AgentNodeSource>>>>;

type GraphRun = [...PlanKey, graph: number, input: unknown, outputs: Results | undefined];

const leaves = nativeFunction<
  (...plan: [...PlanKey, graph: number]) => { source: AgentNodeSource; bindingId?: string }[]
>(core.agent.leaves);
const dependencies = nativeFunction<
  (...task: [...PlanKey, graph: number, task: number]) => number[]
>(core.agent.dependencies);
const step = nativeFunction<(...run: [...GraphRun, ...Parameters<Evaluate>]) => unknown>(
  core.agent.step,
);
const perform = nativeTask<(...run: [...GraphRun, task: number, CheckedCalls]) => Promise<unknown>>(
  core.agent.perform,
);
const openPlan = nativeObject<
  [...PlanKey, input: unknown],
  { advance(results: unknown): { graph?: string; value: unknown } }
>(core.agent.openPlan);

/** In a larger Graph, lists of dependencies can add up to its size squared, so they are lazy. */
const EAGER_TASKS = 256;

const byGraph = <T>(plan: Plan, make: (graph: number) => T) =>
  Object.freeze(Object.fromEntries(plan.graphNames.map((name, graph) => [name, make(graph)])));

/** @internal */
export function graphsOf(plan: Plan): AgentGraphs {
  return byGraph(plan, (graph) => {
    const { id, ids, nodes, hasRequire, isConditional, isManaged } = plan.program(graph);
    const on =
      (input?: unknown, outputs?: Results): Evaluate =>
      (...values) =>
        step(...plan.key, graph, input, outputs, ...values);
    const tasks = leaves(...plan.key, graph).map(({ bindingId }, position) => {
      const listed = () =>
        Object.freeze(
          dependencies(...plan.key, graph, position).map((task) => ids[task] as string),
        );
      const task: GraphTask & Partial<ManagedTask> = {
        id: ids[position] as string,
        node: nodes[position] as NodeType,
        dependencies: ids.length > EAGER_TASKS ? [] : listed(),
        bind: (input, outputs) => on(input, outputs)(Step.Bind, position),
        ...(hasRequire[position] && {
          validateOutput: (output) => void on()(Step.Check, position, output),
        }),
        ...(bindingId && { bindingId }),
        ...(isConditional[position] && {
          reuse: (input, outputs) =>
            reuseFor(on(input, outputs)(Step.Reuse, position) as Decision, outputs),
        }),
      };
      if (isManaged[position]) {
        task[PERFORM] = (input, outputs, calls) =>
          perform(
            ...plan.key,
            graph,
            input,
            outputs,
            position,
            checkedCalls(calls, on(input), position),
          );
      }
      if (ids.length > EAGER_TASKS) defineLazily(task, "dependencies", listed);
      return Object.freeze(task);
    });
    return ExecutionGraph.trusting(id, tasks);
  });
}

/** @internal */
export function sourceMapOf(plan: Plan): AgentSourceMap {
  return byGraph(plan, (graph) => {
    const { ids } = plan.program(graph);
    return deepFreeze(
      Object.fromEntries(leaves(...plan.key, graph).map(({ source }, task) => [ids[task], source])),
    );
  });
}

/** @internal */
export function* follow(plan: Plan, graphs: () => AgentGraphs, input: unknown): GraphPlan<unknown> {
  const run = openPlan(...plan.key, input);
  try {
    let next = run.advance(undefined);
    while (next.graph !== undefined) {
      next = run.advance(yield* graphStep(graphs()[next.graph] as AgentGraphs[string], next.value));
    }
    return next.value;
  } finally {
    run.release();
  }
}
