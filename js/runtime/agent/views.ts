/** A plan as ordinary Graphs, a source map and a plan Loop, for hosts that inspect or compose it. */

import { core, nativeFunction, nativeObject } from "../../bridge/index.js";
import type { NodeType } from "../../contracts/index.js";
import { deepFreeze, defineLazily } from "../../values.js";
import { ExecutionGraph } from "../graph.js";
import { type GraphPlan, graphStep } from "../loop.js";
import {
  definitions,
  IS_GUARDED,
  LEAF,
  type MarkedTask,
  type Results,
  SKIPPED,
} from "../program.js";
import type { Plan, PlanKey } from "./plan.js";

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

type Task = [...PlanKey, graph: number, task: number];
type Step<T> = (...step: [...Task, input: unknown, outputs: Readonly<Results>]) => T;

interface Leaf {
  readonly source: AgentNodeSource;
  readonly bindingId?: string;
  readonly hasRequire: boolean;
  /** Whether it may be skipped, or take the output of an earlier round. */
  readonly isConditional: boolean;
  /** Whether it has `retry`, `timeoutMs` or `forEach`. */
  readonly isManaged: boolean;
}

const leaves = nativeFunction<(...plan: [...PlanKey, graph: number]) => Leaf[]>(core.agent.leaves);
const dependencies = nativeFunction<(...task: Task) => number[]>(core.agent.dependencies);
const bind = nativeFunction<Step<unknown>>(core.agent.bind);
const reuse = nativeFunction<Step<{ value: unknown } | null | undefined>>(core.agent.reuse);
const check = nativeFunction<(...task: [...Task, output: unknown]) => void>(core.agent.check);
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
    const { id, ids, nodes } = plan.program(graph);
    const [number, definition] = plan.key;
    const tasks = leaves(...plan.key, graph).map((leaf, position) => {
      const place: Task = [number, definition, graph, position];
      const listed = () => Object.freeze(dependencies(...place).map((task) => ids[task] as string));
      const task: MarkedTask = {
        id: ids[position] as string,
        node: nodes[position] as NodeType,
        dependencies: ids.length > EAGER_TASKS ? [] : listed(),
        bind: (input, outputs) => bind(...place, input, outputs),
        ...(leaf.hasRequire && { validateOutput: (output) => check(...place, output) }),
        ...(leaf.bindingId && { bindingId: leaf.bindingId }),
        ...(leaf.isConditional && {
          reuse(input, outputs) {
            const reused = reuse(...place, input, outputs);
            return reused === null ? { value: SKIPPED } : reused;
          },
        }),
        [IS_GUARDED]: true,
        ...(leaf.isManaged && { [LEAF]: { number, definition, graph, position } }),
      };
      if (ids.length > EAGER_TASKS) defineLazily(task, "dependencies", listed);
      return Object.freeze(task);
    });
    const whole = ExecutionGraph.trusting(id, tasks);
    definitions.set(whole, definition);
    return whole;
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
