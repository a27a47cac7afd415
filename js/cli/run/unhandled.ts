/** Failures that a Node returned and nothing dealt with. `src/agent/failures` has the rule. */

import type { Run, RunStore } from "../../backends/index.js";
import type { AgentDefinition, AgentEvent } from "../../index.js";
import { core, nativeFunction } from "../../internal/index.js";
import { located } from "../definition.js";
import { failureIn, remedyFor } from "../failure.js";
import { boundariesOf, callsOf } from "../journal.js";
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
  /** By node id, of those whose latest output is a failure. */
  readonly #failures = new Map<string, string>();

  /** What an earlier command did, or an answer stands in for, is not seen here. */
  constructor(before: Run) {
    this.#isSuspect = before.status !== "pending";
  }

  see(event: AgentEvent): void {
    if (event.type === "graph.suspended") this.#isSuspect = true;
    if (event.type !== "node.finished") return;
    const failure = failureIn(event.output);
    this.#isSuspect ||= failure !== undefined;
    if (failure === undefined) this.#failures.delete(event.nodeId);
    else this.#failures.set(event.nodeId, failure);
  }

  /** A reference into a Node's output is most often missing because that Node has failed. */
  explained(problem: Problem): Problem {
    const names = /missing reference (\S+)/.exec(problem.message)?.[1]?.split(".") ?? [];
    for (const [nodeId, failure] of this.#failures) {
      if (!names.includes(nodeId.replace(/^.*\/|[#[].*/g, ""))) continue;
      const hint = remedyFor(failure);
      const message = `${problem.message}: ${nodeId} failed with ${failure}`;
      return { ...problem, message, ...(hint && { hint }) };
    }
    return problem;
  }

  async problems(store: RunStore, run: Run, source: Source | undefined): Promise<Problem[]> {
    if (!this.#isSuspect) return [];
    const ended: (Omit<Call, "step"> & { iteration: number })[] = [];
    for await (const { status, iteration, nodeId, output } of callsOf(store, run.id)) {
      if (status === "finished" || status === "answered")
        ended.push({ iteration, nodeId, ...(failureIn(output) !== undefined && { output }) });
    }
    if (!ended.some((call) => "output" in call)) return [];
    const steps: string[] = [];
    if (run.definition.loop)
      for await (const { step } of boundariesOf(store, run.id)) steps.push(step);
    const calls = ended.map((call) => ({ ...call, step: steps[call.iteration] }));
    return unhandled(run.definition, calls).map((problem) => {
      const hint = remedyFor(problem.message);
      const { path, message } = problem;
      const place = source && located(source, { code: "INVALID_VALUE", path, message });
      return { ...place, ...problem, ...(hint && { hint }) };
    });
  }
}
