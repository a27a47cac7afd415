/** Failures that a Node returned and nothing dealt with. `src/agent/failures` has the rule. */

import type { Run, RunStore } from "../../backends/index.js";
import type { AgentDefinition, AgentEvent } from "../../index.js";
import { core, nativeFunction } from "../../internal/index.js";
import { failureIn, remedyFor } from "../failure.js";
import { located } from "../files.js";
import type { Problem, Source } from "../problems.js";

interface Call {
  readonly step: string | undefined;
  readonly nodeId: string;
  readonly output?: unknown;
}

const unhandled = nativeFunction<
  (definition: AgentDefinition, calls: Call[]) => (Problem & { path: string })[]
>(core.check.unhandled);

/** Judges a run by its journal, which is read only if it may hold a failure. */
export class FailureWatch {
  #isSuspect: boolean;

  /** What an earlier command did, or an answer stands in for, is not seen here. */
  constructor(before: Run) {
    this.#isSuspect = before.status !== "pending";
  }

  see(event: AgentEvent): void {
    this.#isSuspect ||=
      event.type === "graph.failed" ||
      (event.type === "node.finished" && failureIn(event.output) !== undefined);
  }

  async problems(store: RunStore, run: Run, source: Source | undefined): Promise<Problem[]> {
    if (!this.#isSuspect) return [];
    const ended = (await store.calls(run.id)).filter(
      ({ status }) => status === "finished" || status === "answered",
    );
    if (!ended.some(({ output }) => failureIn(output))) return [];
    const boundaries = run.definition.loop ? await store.boundaries(run.id) : [];
    const steps = new Map(boundaries.map(({ iteration, step }) => [iteration - 1, step]));
    const calls = ended.map((call) => ({ ...call, step: steps.get(call.iteration) }));
    return unhandled(run.definition, calls).map((problem) => {
      const hint = remedyFor(problem.message);
      const { path, message } = problem;
      const place = source && located(source, { code: "INVALID_VALUE", path, message });
      return { ...place, ...problem, ...(hint && { hint }) };
    });
  }
}
