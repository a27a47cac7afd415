/** Reading the files that a command is given. */

import { readFileSync } from "node:fs";
import { type CompiledAgent, compileAgent, validateAgent } from "../index.js";
import { ProblemsError } from "./failure.js";

/** Compiles an `agent.json`, or throws all of its problems. */
export function readDefinition(file: string): CompiledAgent {
  const source = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)));
  const problems = validateAgent(source, { all: true });
  if (problems.length === 0) return compileAgent(source);
  throw new ProblemsError(problems.map((problem) => ({ ...problem, severity: "error", file })));
}
