/** Building Graphs in code. This holds the tasks; `src/runtime/code_graph.rs` has the rules. */

import { core, nativeFunction, TaskOrigin } from "../bridge/index.js";
import type { InputOf, NodeType, OutputOf } from "../contracts/index.js";
import { defineLazily } from "../values.js";
import type { ApprovalOptions, GraphCheckpointOptions } from "./checkpoint.js";

type Outputs = Readonly<Record<string, unknown>>;

/** One Node call of a Graph. */
export interface GraphTask<I = unknown> {
  readonly id: string;
  readonly node: NodeType;
  readonly dependencies: readonly string[];
  /** Makes the Node's input from the run's input and the dependencies' outputs. Not awaited. */
  bind(input: I, outputs: Outputs): unknown;
  /** Throws to fail the task. Not awaited. */
  validateOutput?(output: unknown): void;
  /** The task whose Worker binding this one shares, unless it has its own. */
  readonly bindingId?: string;
  /** Supplies the output, so that the Node is not called. */
  reuse?(input: I, outputs: Outputs): { readonly value: unknown } | undefined;
}

/** All that a Runtime needs of a Graph. */
export interface GraphShape {
  readonly id: string;
  readonly tasks: readonly GraphTask[];
}

export interface GraphRunOptions extends ApprovalOptions {
  /** Tasks at once. Defaults to the Runtime's `graphConcurrency`. */
  readonly concurrency?: number;
  readonly signal?: AbortSignal;
  readonly checkpoint?: GraphCheckpointOptions;
  /** Defaults to a random UUID. */
  readonly runId?: string;
  /** Defaults to the `runId`. */
  readonly executionId?: string;
}

export interface RunOptions extends GraphRunOptions {
  /** Pins tasks to Workers: task id to Worker id. */
  readonly workers?: Readonly<Record<string, string>>;
}

/** Up to this size `tasks` is copied for each `.node()`. Beyond it, only when somebody looks. */
const EAGER_TASKS = 256;

const checkId = nativeFunction<(id: string) => void>(core.graph.checkId);
const checkTask = nativeFunction<
  (
    origin: TaskOrigin,
    task: GraphTask,
    id: string,
    isIdTaken: boolean,
    missingDependency: number | undefined,
  ) => void
>(core.graph.checkTask);

/** The tasks of a Graph and of those it was extended to. Each Graph is a prefix of one. */
class TaskTable {
  readonly tasks: GraphTask[] = [];
  readonly positions = new Map<string, number>();

  /** Of tasks that are known to be valid. */
  constructor(tasks: readonly GraphTask[] = []) {
    for (const task of tasks) this.#push(task);
  }

  /** A table to which the Graph of the first `count` tasks can add. */
  from(count: number): TaskTable {
    return count === this.tasks.length ? this : new TaskTable(this.tasks.slice(0, count));
  }

  add(task: GraphTask, origin: TaskOrigin): void {
    const missing = task.dependencies.findIndex((id) => !this.positions.has(id));
    checkTask(
      origin,
      task,
      task.id,
      this.positions.has(task.id),
      missing < 0 ? undefined : missing,
    );
    this.#push(task);
  }

  #push(task: GraphTask): void {
    this.positions.set(task.id, this.tasks.length);
    this.tasks.push(task);
  }
}

const distinct = (ids: readonly string[]) => Object.freeze([...new Set(ids)]);

/** @internal The position of each task by its id. Throws if a host's own object is malformed. */
export function positionsOf(graph: GraphShape): Map<string, number> {
  if (graph instanceof ExecutionGraph) return new TaskTable(graph.tasks).positions;
  const table = new TaskTable();
  for (const task of graph.tasks) table.add(task, TaskOrigin.PlainObject);
  return table.positions;
}

/** An immutable plan of Node calls. It belongs to no Runtime, and can run many times at once. */
export class ExecutionGraph<I, O extends object = Record<never, never>> {
  readonly id: string;
  declare readonly tasks: readonly GraphTask[];
  readonly #table: TaskTable;
  readonly #count: number;

  private constructor(id: string, table: TaskTable) {
    const count = table.tasks.length;
    const tasks = () => Object.freeze(table.tasks.slice(0, count));
    this.id = id;
    this.#table = table;
    this.#count = count;
    if (count <= EAGER_TASKS) this.tasks = tasks();
    else defineLazily(this, "tasks", tasks);
    Object.freeze(this);
  }

  static create<I>(id: string): ExecutionGraph<I> {
    checkId(id);
    return new ExecutionGraph(id, new TaskTable());
  }

  /** Builds a Graph from a list in which each task follows its dependencies. */
  static fromTasks<I>(
    id: string,
    tasks: readonly GraphTask<I>[],
  ): ExecutionGraph<I, Record<string, unknown>> {
    const table = ExecutionGraph.create(id).#table;
    for (const task of tasks) {
      const copy = { ...task, dependencies: distinct(task.dependencies) };
      table.add(Object.freeze(copy) as GraphTask, TaskOrigin.List);
    }
    return new ExecutionGraph(id, table);
  }

  /** @internal For tasks that are already frozen and known to be sound. */
  static trusting(
    id: string,
    tasks: readonly GraphTask[],
  ): ExecutionGraph<unknown, Record<string, unknown>> {
    return new ExecutionGraph(id, new TaskTable(tasks));
  }

  /** Returns a new Graph with one more task. `bind` sees the outputs of `dependencies` only. */
  node<const ID extends string, N extends NodeType, const D extends readonly (keyof O & string)[]>(
    id: ID,
    node: N,
    dependencies: D,
    bind: (input: I, outputs: Pick<O, D[number]>) => InputOf<NoInfer<N>>,
    validateOutput?: (output: OutputOf<N>) => void,
  ): ExecutionGraph<I, O & Record<ID, OutputOf<N>>> {
    const table = this.#table.from(this.#count);
    const task = {
      id,
      node,
      dependencies: distinct(dependencies),
      bind,
      ...(validateOutput && { validateOutput }),
    };
    table.add(Object.freeze(task) as GraphTask, TaskOrigin.Node);
    return new ExecutionGraph(this.id, table);
  }
}

// The bundler renames a class that refers to itself, and logs would show that name.
Object.defineProperty(ExecutionGraph, "name", { value: "ExecutionGraph" });

/** An empty Graph whose runs take an `I`. */
export function graph<I>(id = "agent"): ExecutionGraph<I> {
  return ExecutionGraph.create(id);
}
