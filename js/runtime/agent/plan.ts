/** Our side of a plan that the core compiled. */

import { core, nativeFunction } from "../../bridge/index.js";
import type { NodeType } from "../../contracts/index.js";
import { deepFreeze } from "../../values.js";
import type { Directory } from "../directory.js";
import type { Pins } from "../graph-dispatch.js";
import type { Program } from "../program.js";
import type { AgentDefinition } from "./definition.js";
import "./errors.js";

/** What the core finds a plan by. It compiles the definition again if it has dropped the plan. */
export type PlanKey = [number: number, definition: AgentDefinition];

export type Bindings = NonNullable<NonNullable<AgentDefinition["deployment"]>["bindings"]>;

/** How an Agent's tasks meet the Workers that a Runtime has. */
export interface Placement {
  /** By Graph. */
  readonly pins: readonly Pins[];
  /** The types of Node whose Workers can be given frozen values, if there are any. */
  readonly lendsTo: readonly NodeType[] | undefined;
}

interface Candidate {
  readonly id: string;
  readonly capabilities: readonly NodeType[];
}

const compile = nativeFunction<(source: unknown) => PlanKey>(core.agent.compile);
const describe = nativeFunction<(...plan: [...PlanKey, graph: number]) => Program>(
  core.agent.program,
);
const preflight = nativeFunction<
  (...plan: [...PlanKey, Bindings, Candidate[], only: number | undefined]) => Pins[]
>(core.agent.preflight);

export class Plan {
  readonly key: PlanKey;
  readonly definition: AgentDefinition;
  readonly graphNames: readonly string[];
  readonly bindings: Bindings;
  readonly #programs: Program[] = [];
  /** A preflight of the definition's own bindings holds until the Runtime's Workers change. */
  readonly #placements = new WeakMap<Directory, { version: number; placement: Placement }>();

  constructor(source: unknown) {
    this.key = deepFreeze(compile(source));
    this.definition = this.key[1];
    this.graphNames = Object.keys(this.definition.graphs);
    this.bindings = this.definition.deployment?.bindings ?? {};
  }

  program(graph: number): Program {
    this.#programs[graph] ??= describe(...this.key, graph);
    return this.#programs[graph];
  }

  /** Throws unless every leaf, or each of the Graph `only`, has a capable Worker. */
  preflight(bindings: Bindings, workers: Candidate[], only?: number): Pins[] {
    return preflight(...this.key, bindings, workers, only);
  }

  /** Preflights against a Runtime. */
  place(directory: Directory, bindings: Bindings, only?: number): Placement {
    const isUsual = bindings === this.bindings && only === undefined;
    const known = isUsual ? this.#placements.get(directory) : undefined;
    if (known?.version === directory.version) return known.placement;

    const workers = directory
      .members()
      .map(({ address, capabilities }) => ({ id: address.workerId, capabilities }));
    const pins: Pins[] = [];
    const nodes = new Set<NodeType>();
    this.preflight(bindings, workers, only).forEach((ofGraph, position) => {
      pins[only ?? position] = ofGraph;
      for (const node of this.program(only ?? position).nodes) nodes.add(node);
    });
    const readOnly = [...nodes].filter((node) => directory.onlyReads(node));
    const placement = { pins, lendsTo: readOnly.length > 0 ? readOnly : undefined };
    if (isUsual) this.#placements.set(directory, { version: directory.version, placement });
    return placement;
  }
}

/** The plan behind each `CompiledAgent`. */
export const plans = new WeakMap<object, Plan>();

export function planOf(compiled: object): Plan {
  const plan = plans.get(compiled);
  if (!plan) throw new TypeError("Expected an Agent from createAgent, or { compiled, runtime }");
  return plan;
}
