/** Building Graphs in code. */

import type { InputOf, NodeType, OutputOf } from "../contracts/index.js";
import { defineLazily } from "../values.js";
import type { GraphCheckpointOptions } from "./checkpoint.js";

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

export interface GraphRunOptions {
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

/** The tasks of a Graph and of those it was extended to. Each Graph is a prefix of one. */
class Lineage {
  readonly tasks: GraphTask[] = [];
  readonly #ids = new Set<string>();

  /** A lineage to which the Graph of the first `count` tasks can add. */
  from(count: number): Lineage {
    if (count === this.tasks.length) return this;
    const branch = new Lineage();
    for (const task of this.tasks.slice(0, count)) branch.push(task);
    return branch;
  }

  assertUnused(id: string): void {
    if (!id || this.#ids.has(id)) throw new Error(`Duplicate or empty graph Node ID: ${id}`);
  }

  add(task: GraphTask): void {
    const dependencies = Object.freeze([...new Set(task.dependencies)]);
    for (const id of dependencies) {
      if (!this.#ids.has(id)) throw new Error(`Unknown graph dependency: ${id}`);
    }
    this.push(Object.freeze({ ...task, dependencies }));
  }

  push(task: GraphTask): void {
    this.tasks.push(task);
    this.#ids.add(task.id);
  }
}

/** An immutable plan of Node calls. It belongs to no Runtime, and can run many times at once. */
export class ExecutionGraph<I, O extends object = Record<never, never>> {
  readonly id: string;
  declare readonly tasks: readonly GraphTask[];
  readonly #lineage: Lineage;
  readonly #count: number;

  private constructor(id: string, lineage: Lineage) {
    if (!id) throw new Error("Graph ID cannot be empty");
    const count = lineage.tasks.length;
    const tasks = () => Object.freeze(lineage.tasks.slice(0, count));
    this.id = id;
    this.#lineage = lineage;
    this.#count = count;
    if (count <= EAGER_TASKS) this.tasks = tasks();
    else defineLazily(this, "tasks", tasks);
    Object.freeze(this);
  }

  static create<I>(id: string): ExecutionGraph<I> {
    return new ExecutionGraph(id, new Lineage());
  }

  /** Builds a Graph from a list in which each task follows its dependencies. */
  static fromTasks<I>(
    id: string,
    tasks: readonly GraphTask<I>[],
  ): ExecutionGraph<I, Record<string, unknown>> {
    const lineage = ExecutionGraph.create(id).#lineage;
    for (const task of tasks) {
      lineage.assertUnused(task.id);
      const optional = [task.validateOutput, task.reuse].filter((it) => it !== undefined);
      if ([task.bind, ...optional].some((callback) => typeof callback !== "function")) {
        throw new Error(`Invalid graph callbacks: ${task.id}`);
      }
      lineage.add(task as GraphTask);
    }
    return new ExecutionGraph(id, lineage);
  }

  /** @internal For tasks that are already frozen and known to be sound. */
  static trusting(
    id: string,
    tasks: readonly GraphTask[],
  ): ExecutionGraph<unknown, Record<string, unknown>> {
    const lineage = new Lineage();
    for (const task of tasks) lineage.push(task);
    return new ExecutionGraph(id, lineage);
  }

  /** Returns a new Graph with one more task. `bind` sees the outputs of `dependencies` only. */
  node<const ID extends string, N extends NodeType, const D extends readonly (keyof O & string)[]>(
    id: ID,
    node: N,
    dependencies: D,
    bind: (input: I, outputs: Pick<O, D[number]>) => InputOf<NoInfer<N>>,
    validateOutput?: (output: OutputOf<N>) => void,
  ): ExecutionGraph<I, O & Record<ID, OutputOf<N>>> {
    const lineage = this.#lineage.from(this.#count);
    lineage.assertUnused(id);
    lineage.add({
      id,
      node,
      dependencies,
      bind,
      ...(validateOutput && { validateOutput }),
    } as GraphTask);
    return new ExecutionGraph(this.id, lineage);
  }
}

// The bundler renames a class that refers to itself, and logs would show that name.
Object.defineProperty(ExecutionGraph, "name", { value: "ExecutionGraph" });

/** An empty Graph whose runs take an `I`. */
export function graph<I>(id = "agent"): ExecutionGraph<I> {
  return ExecutionGraph.create(id);
}
