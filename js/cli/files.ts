/** Reading what a command is given. Whatever cannot be read is thrown as a `ProblemsError`. */

import { existsSync, readFileSync, statSync } from "node:fs";
import { addAbortSignal } from "node:stream";
import { core, nativeFunction } from "../internal/index.js";
import { reasonOf, UsageError } from "./failure.js";
import { foundIn, type Problem, ProblemsError, type Source } from "./problems.js";

/** A checkpoint holds no more than this either. */
const MAX_BYTES = 128 << 20;

export const checkJson = nativeFunction<(text: string) => Problem[]>(core.check.json);

/** For a file that nobody has named. A Python project often has a folder called `.env`. */
export const isThere = (file: string) => existsSync(file) && !statSync(file).isDirectory();

export function readSource(file: string): Source {
  let bytes: Uint8Array;
  try {
    refuseLarge(file, statSync(file).size);
    bytes = readFileSync(file);
  } catch (error) {
    const reason = reasonOf(error);
    throw reason ? unreadable(file, `cannot be read: ${reason}`) : error;
  }
  return decoded(file, bytes);
}

export async function readStdin(): Promise<Source> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    size += chunk.length;
    refuseLarge("stdin", size);
  }
  return decoded("stdin", Buffer.concat(chunks));
}

/** Each line as soon as it has come, until stdin ends or `signal` aborts. */
export async function* stdinLines(signal: AbortSignal): AsyncGenerator<string> {
  let [parts, size] = [[] as Buffer[], 0];
  const take = () => {
    const bytes = Buffer.concat(parts);
    [parts, size] = [[], 0];
    return decoded("stdin", bytes).text.replace(/\r$/, "");
  };
  try {
    for await (let chunk of addAbortSignal(signal, process.stdin)) {
      for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n")) {
        parts.push(chunk.subarray(0, end));
        chunk = chunk.subarray(end + 1);
        yield take();
      }
      parts.push(chunk);
      size += chunk.length;
      refuseLarge("stdin", size);
    }
    yield take();
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

function refuseLarge(file: string, size: number): void {
  if (size > MAX_BYTES) throw unreadable(file, `is larger than ${MAX_BYTES >> 20} MiB`);
}

function decoded(file: string, bytes: Uint8Array): Source {
  try {
    return { file, text: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
  } catch {
    throw unreadable(file, "is not UTF-8 text", "save it with the encoding UTF-8");
  }
}

function unreadable(file: string, reason: string, hint?: string): ProblemsError {
  const message = `the file ${reason}`;
  return new ProblemsError([
    { severity: "error", code: "UNREADABLE_FILE", message, file, ...(hint && { hint }) },
  ]);
}

/** Refuses what `JSON.parse` would change. A `hint` replaces the guess at a slip of syntax. */
export function parseJson(source: Source, hint?: string): unknown {
  const problems = checkJson(source.text).map((problem) =>
    hint && problem.code === "INVALID_JSON" ? { ...problem, hint } : problem,
  );
  if (problems.length > 0) throw new ProblemsError(foundIn(source, problems));
  return JSON.parse(source.text);
}

/** Reads the values of an option that takes `NAME=JSON`. */
export function parseAssignments(
  option: string,
  given: readonly string[] = [],
): [string, unknown][] {
  return given.map((assignment) => {
    const [name = "", text] = assignment.split(/=(.*)/s);
    if (text === undefined) throw new UsageError(`--${option} ${name} lacks "=" and a value`);
    return [name, parseArgument(`--${option} ${name}`, text)];
  });
}

/** JSON from the command line, where the shell has often taken the quotes off a text. */
export function parseArgument(option: string, text: string): unknown {
  const hint = `a text needs JSON's quotes inside the shell's, as in '"Hello"'`;
  return parseJson({ file: option, text }, /^\s*[[{"]/.test(text) ? undefined : hint);
}
