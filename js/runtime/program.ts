/** A Graph in the form in which it runs: tasks by number. */

import { GUARDED, MANAGED, REUSES, VALIDATES } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { ExecutionGraph, type GraphShape, type GraphTask, positionsOf } from "./graph.js";

/** Outputs by task id. A skipped task has no key. */
export type Results = Record<string, unknown>;

/** The output with which `reuse` skips a task. */
export const SKIPPED = Symbol("skipped");

/** Symbols, so that no field of a host's own task is mistaken for one. Spreading a task keeps them. */
export const IS_GUARDED = Symbol("guarded");
export const LEAF = Symbol("leaf");

export interface MarkedTask extends GraphTask {
  /** A definition or a model picks its call, so a tool that needs approval is asked about. */
  readonly [IS_GUARDED]?: true;
  /** Where the core finds a compiled Agent's task that has `retry`, `timeoutMs` or `forEach`. */
  readonly [LEAF]?: { number: number; definition: object; graph: number; position: number };
}

export interface Program {
  readonly id: string;
  readonly ids: readonly string[];
  readonly nodes: readonly NodeType[];
}

/** The definition behind each of `compiled.graphs`, by which its checkpoints know it. */
export const definitions = new WeakMap<object, object>();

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
  readonly tasks: readonly MarkedTask[];
  readonly ids: readonly string[];
  readonly nodes: readonly NodeType[];
  readonly positions: ReadonlyMap<string, number>;
  /** As `src/runtime/schedule.rs` decodes it. */
  readonly topology: number[];
  /** By task, unless none has any. */
  readonly traits: number[] | undefined;
  readonly definition: object | undefined;

  constructor(graph: GraphShape) {
    const { id, tasks } = graph;
    this.positions = positionsOf(graph);
    this.id = id;
    this.tasks = [...tasks];
    this.ids = this.tasks.map((task) => task.id);
    this.nodes = this.tasks.map((task) => task.node);
    this.topology = [tasks.length, tasks.length];
    for (const task of tasks) {
      this.topology.push(task.dependencies.length);
      for (const id of task.dependencies) this.topology.push(this.positions.get(id) as number);
    }
    const traits = this.tasks.map(traitsOf);
    this.traits = traits.some(Boolean) ? traits : undefined;
    this.definition = definitions.get(graph);
  }
}

const traitsOf = (task: MarkedTask) =>
  (task.reuse ? REUSES : 0) |
  (task.validateOutput ? VALIDATES : 0) |
  (task[IS_GUARDED] ? GUARDED : 0) |
  (task[LEAF] ? MANAGED : 0);
