/** A Graph in the form in which it runs: tasks by number. */

import type { NodeType } from "../contracts/index.js";
import { setOwn } from "../values.js";
import { ExecutionGraph, type GraphShape, type GraphTask, positionsOf } from "./graph.js";

/** Outputs by task id. A skipped task has no key. */
export type Results = Record<string, unknown>;

/** The output with which `reuse` skips a task. */
export const SKIPPED = Symbol("skipped");

/** One call of a task that makes several. `attempt` counts from 1. */
export interface CallDetails {
  readonly element?: number;
  readonly attempt: number;
  readonly timeoutMs?: number;
}

/** What a task that decides its own calls makes them with. */
export interface TaskCalls {
  /** `check` throws to refuse the output. */
  call(input: unknown, details: CallDetails, check: (output: unknown) => void): Promise<unknown>;
  /** Rejects once the run is cancelled. */
  pause(milliseconds: number): Promise<void>;
}

/** What each task of one run computes. */
export interface Steps {
  keep(task: number, output: unknown): void;
  outputOf(task: number): unknown;
  /** The results, once nothing more will be kept. */
  finish(): object;
  reuse(task: number): { readonly value: unknown } | undefined;
  bind(task: number): unknown;
  validate(task: number, output: unknown): void;
  /** Whether `perform` takes the place of `bind`, the call and `validate`. */
  isManaged(task: number): boolean;
  perform(task: number, element: number | undefined, calls: TaskCalls): Promise<unknown>;
}

/** A symbol, so that no field of a host's own task is mistaken for it. Spreading a task keeps it. */
export const PERFORM = Symbol("perform");

/** A compiled Agent's task with `retry`, `timeoutMs` or `forEach`. */
export interface ManagedTask extends GraphTask {
  [PERFORM](input: unknown, outputs: Readonly<Results>, calls: TaskCalls): Promise<unknown>;
}

export interface Program {
  readonly id: string;
  readonly ids: readonly string[];
  readonly nodes: readonly NodeType[];
  /** As `src/runtime/schedule.rs` decodes it. */
  readonly topology: Uint32Array;
}

const programs = new WeakMap<GraphShape, CodeProgram>();

/** Numbers the tasks of a Graph, once if it cannot change. */
export function programOf(graph: GraphShape): CodeProgram {
  let program = programs.get(graph);
  if (!program) {
    program = new CodeProgram(graph);
    if (graph instanceof ExecutionGraph) programs.set(graph, program);
  }
  return program;
}

export class CodeProgram implements Program {
  readonly id: string;
  readonly tasks: readonly GraphTask[];
  readonly ids: readonly string[];
  readonly nodes: readonly NodeType[];
  readonly topology: Uint32Array;
  readonly positions: ReadonlyMap<string, number>;

  constructor(graph: GraphShape) {
    const { id, tasks } = graph;
    this.positions = positionsOf(graph);
    this.id = id;
    this.tasks = [...tasks];
    this.ids = this.tasks.map((task) => task.id);
    this.nodes = this.tasks.map((task) => task.node);
    const topology = [tasks.length, tasks.length];
    for (const task of tasks) {
      topology.push(task.dependencies.length);
      for (const id of task.dependencies) topology.push(this.positions.get(id) as number);
    }
    this.topology = Uint32Array.from(topology);
  }
}

/** Calls the tasks' own callbacks. */
export class CodeSteps implements Steps {
  readonly #results: Results = Object.create(null);

  constructor(
    readonly program: CodeProgram,
    readonly input: unknown,
  ) {}

  keep(position: number, output: unknown): void {
    this.#results[this.program.ids[position] as string] = output;
  }

  outputOf(position: number): unknown {
    return this.#results[this.program.ids[position] as string];
  }

  finish(): Results {
    return Object.freeze(this.#results);
  }

  reuse(position: number): { readonly value: unknown } | undefined {
    const task = this.program.tasks[position] as GraphTask;
    return task.reuse?.(this.input, this.#outputsFor(task));
  }

  bind(position: number): unknown {
    const task = this.program.tasks[position] as GraphTask;
    return task.bind(this.input, this.#outputsFor(task));
  }

  validate(position: number, output: unknown): void {
    (this.program.tasks[position] as GraphTask).validateOutput?.(output);
  }

  isManaged(position: number): boolean {
    return PERFORM in (this.program.tasks[position] as GraphTask);
  }

  perform(position: number, _element: number | undefined, calls: TaskCalls): Promise<unknown> {
    const task = this.program.tasks[position] as ManagedTask;
    return task[PERFORM](this.input, this.#outputsFor(task), calls);
  }

  #outputsFor({ dependencies }: GraphTask): Readonly<Results> {
    const outputs: Results = {};
    for (let index = 0; index < dependencies.length; index++) {
      const id = dependencies[index] as string;
      const output = this.#results[id];
      if (output !== undefined || id in this.#results) setOwn(outputs, id, output);
    }
    return Object.freeze(outputs);
  }
}
