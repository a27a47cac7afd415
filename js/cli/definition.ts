/** What the core finds in the text of a definition, each problem with its line. */

import {
  type AgentDiagnostic,
  type CompiledAgent,
  compileAgent,
  type SandboxPolicy,
} from "../index.js";
import { core, nativeFunction } from "../internal/index.js";
import { parseJson, readSource } from "./files.js";
import { foundIn, type Problem, ProblemsError, type Source } from "./problems.js";

/** The Workers that a run would have. It is not complete if a host may bring more. */
export interface Offer {
  readonly workers: readonly {
    readonly key: string;
    readonly nodeTypes: readonly string[];
    /** Whether it takes part only if `deployment.workers` names it. */
    readonly needsListing: boolean;
  }[];
  readonly isComplete: boolean;
  /** Whether no Worker but the default one serves a MEMORY Node. */
  readonly hasBuiltInMemory: boolean;
  /** What agent nodes can use. Of a Worker that a host has replaced, nothing is known. */
  readonly supplies: {
    readonly tools?: readonly string[];
    readonly servers?: readonly string[];
    readonly policy?: SandboxPolicy;
    readonly lacksProvider?: boolean;
    readonly lacksModel?: boolean;
  };
}

const checkDefinition = nativeFunction<(text: string, offer?: Offer) => Problem[]>(
  core.check.definition,
);
const unguarded = nativeFunction<(text: string) => Problem[]>(core.check.unguarded);
const locate = nativeFunction<(text: string, diagnostic: AgentDiagnostic) => Problem>(
  core.check.locate,
);

export function definitionProblems(source: Source, offer?: Offer): Problem[] {
  return foundIn(source, checkDefinition(source.text, offer));
}

/** A warning for each node whose failure nothing would deal with. */
export function failureWarnings(source: Source): Problem[] {
  return foundIn(source, unguarded(source.text));
}

/** A problem at the place in some JSON that its `path` points to. */
export function located(source: Source, diagnostic: AgentDiagnostic): Problem {
  return foundIn(source, [locate(source.text, diagnostic)])[0] as Problem;
}

/** Compiles an `agent.json`, or throws all of its problems. */
export function readDefinition(file: string): CompiledAgent {
  const source = readSource(file);
  const problems = definitionProblems(source);
  if (problems.length > 0) throw new ProblemsError(problems);
  return compileAgent(parseJson(source));
}
