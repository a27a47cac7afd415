/** Our side of a plan that the core compiled. */

import { core, nativeFunction, Step } from "../../bridge/index.js";
import type { NodeType } from "../../contracts/index.js";
import { deepFreeze } from "../../values.js";
import type { Directory } from "../directory.js";
import {
  type CallDetails,
  type Program,
  type Results,
  SKIPPED,
  type TaskCalls,
} from "../program.js";
import type { Pins } from "../task-runner.js";
import type { AgentDefinition } from "./definition.js";
import "./errors.js";

/** What the core finds a plan by. It compiles the definition again if it has dropped the plan. */
export type PlanKey = [number: number, definition: AgentDefinition];

export type Bindings = NonNullable<NonNullable<AgentDefinition["deployment"]>["bindings"]>;

export interface AgentProgram extends Program {
  readonly hasRequire: readonly boolean[];
  /** Whether the task has `retry`, `timeoutMs` or `forEach`. */
  readonly isManaged: readonly boolean[];
  /** Whether the task may be skipped, or take the output of an earlier round. */
  readonly isConditional: readonly boolean[];
  /** What the core wants along with the task's `Bind`. */
  readonly readsAhead: readonly (readonly Read[])[];
}

/** A path into the output of the task `from`. */
export interface Read {
  readonly from: number;
  readonly path: readonly string[];
}

/** How one Graph's tasks meet the Workers that a Runtime has. */
export interface Placement {
  readonly pins: Pins;
  /** Whether the task's Worker can be given frozen values, which spares copying them. */
  readonly acceptsFrozen: readonly boolean[];
}

interface Candidate {
  readonly id: string;
  readonly capabilities: readonly NodeType[];
}

const compile = nativeFunction<(source: unknown) => PlanKey>(core.agent.compile);
const describe = nativeFunction<
  (...plan: [...PlanKey, graph: number]) => Omit<AgentProgram, "topology"> & { topology: number[] }
>(core.agent.program);
const preflight = nativeFunction<
  (...plan: [...PlanKey, Bindings, Candidate[], only: number | undefined]) => Pins[]
>(core.agent.preflight);

export class Plan {
  readonly key: PlanKey;
  readonly definition: AgentDefinition;
  readonly graphNames: readonly string[];
  readonly bindings: Bindings;
  readonly #programs: AgentProgram[] = [];
  /** A preflight of the definition's own bindings holds until the Runtime's Workers change. */
  readonly #placements = new WeakMap<Directory, { version: number; placements: Placement[] }>();

  constructor(source: unknown) {
    this.key = deepFreeze(compile(source));
    this.definition = this.key[1];
    this.graphNames = Object.keys(this.definition.graphs);
    this.bindings = this.definition.deployment?.bindings ?? {};
  }

  program(graph: number): AgentProgram {
    if (!this.#programs[graph]) {
      const described = describe(...this.key, graph);
      this.#programs[graph] = { ...described, topology: Uint32Array.from(described.topology) };
    }
    return this.#programs[graph];
  }

  /** Throws unless every leaf, or each of the Graph `only`, has a capable Worker. */
  preflight(bindings: Bindings, workers: Candidate[], only?: number): Pins[] {
    return preflight(...this.key, bindings, workers, only);
  }

  /** Preflights against a Runtime. The result is indexed by Graph. */
  place(directory: Directory, bindings: Bindings, only?: number): Placement[] {
    const isUsual = bindings === this.bindings && only === undefined;
    const known = isUsual ? this.#placements.get(directory) : undefined;
    if (known?.version === directory.version) return known.placements;

    const workers = directory
      .members()
      .map(({ address, capabilities }) => ({ id: address.workerId, capabilities }));
    const placements: Placement[] = [];
    this.preflight(bindings, workers, only).forEach((pins, position) => {
      const graph = only ?? position;
      const { nodes } = this.program(graph);
      const readOnly = new Set([...new Set(nodes)].filter((node) => directory.onlyReads(node)));
      placements[graph] = { pins, acceptsFrozen: nodes.map((node) => readOnly.has(node)) };
    });
    if (isUsual) this.#placements.set(directory, { version: directory.version, placements });
    return placements;
  }
}

/** The plan behind each `CompiledAgent`. */
export const plans = new WeakMap<object, Plan>();

export function planOf(compiled: object): Plan {
  const plan = plans.get(compiled);
  if (!plan) throw new TypeError("Expected an Agent from createAgent, or { compiled, runtime }");
  return plan;
}

/** The core's answer to whether a task runs: `undefined` if so, `null` for a skip, or an output's key. */
export type Decision = string | null | undefined;

export function reuseFor(decision: Decision, outputs: object): { value: unknown } | undefined {
  if (decision === undefined) return undefined;
  const isKept = decision !== null && Object.hasOwn(outputs, decision);
  return { value: isKept ? (outputs as Results)[decision] : SKIPPED };
}

export { Step };

/** The operands are an output to check, or what was read at the task's `readsAhead`. */
export type Evaluate = (step: Step, task: number, ...operands: unknown[]) => unknown;

/** What `src/agent/run/perform.rs` drives. */
export interface CheckedCalls extends Pick<TaskCalls, "pause"> {
  call(input: unknown, details: CallDetails): Promise<unknown>;
}

export function checkedCalls(
  { call, pause }: TaskCalls,
  evaluate: Evaluate,
  task: number,
): CheckedCalls {
  const check = (output: unknown) => void evaluate(Step.CheckCall, task, output);
  return { call: (input, details) => call(input, details, check), pause };
}
