/** The JSON and the query of a request, and JSON as an answer. */

import type { Context } from "hono";
import { collect, core, nativeFunction, safeJson } from "../internal/index.js";
import { HttpError, invalid } from "./errors.js";
import type { ServerLimits } from "./options.js";

const problemsOf = nativeFunction<(text: string) => { code: string; message: string }[]>(
  core.check.json,
);
const checkBody = nativeFunction<(schema: object, body: unknown) => void>(core.server.checkBody);
const strictUtf8 = new TextDecoder("utf-8", { fatal: true });

/**
 * Refuses what `JSON.parse` would change, such as an integer past 2^53. An empty body is
 * `undefined`, or with a `schema` an empty object.
 */
export async function readJson(
  c: Context,
  { bodyBytes }: ServerLimits,
  schema?: object,
): Promise<unknown> {
  const text = await readText(c.req.raw, bodyBytes);
  const [problem] = text === "" ? [] : problemsOf(text);
  if (problem?.code === "INVALID_JSON") throw invalid(`The body is not JSON: ${problem.message}`);
  if (problem) throw new HttpError(422, "UNREADABLE_JSON", `In the body, ${problem.message}`);
  try {
    const body = text === "" ? schema && {} : JSON.parse(text);
    if (schema) checkJson(schema, body, text);
    return body;
  } catch (error) {
    throw invalid((error as Error).message);
  }
}

/** Throws unless `value`, whose JSON is `text`, fits the schema. */
export function checkJson(schema: object, value: unknown, text = JSON.stringify(value)): void {
  // A text that was cut within an emoji is fit to run, but the validator could not read it.
  const plain = text.replace(/\\ud(?=[89a-f])/gi, "\\ue");
  checkBody(schema, plain === text ? value : JSON.parse(plain));
}

/**
 * For a body of which only texts are read. A number in the rest, such as a `seed` or a tool's
 * result in the history, is no reason to refuse it.
 */
export async function readLooseJson(c: Context, { bodyBytes }: ServerLimits): Promise<unknown> {
  const text = await readText(c.req.raw, bodyBytes);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`The body is not JSON: ${(error as Error).message}`);
  }
}

/** Whether `JSON.parse` reads the text, and changes nothing. */
export function isExactJson(text: string): boolean {
  try {
    JSON.parse(text);
  } catch {
    return false;
  }
  return problemsOf(text).length === 0;
}

/** For whatever holds values of a run. */
export function sendJson(c: Context, value: object, status: 200 | 201 = 200): Response {
  return c.body(safeJson(value), status, { "content-type": "application/json" });
}

async function readText(request: Request, maxBytes: number): Promise<string> {
  const tooLarge = () =>
    new HttpError(413, "BODY_TOO_LARGE", `The body is larger than ${maxBytes} bytes`);
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge();
  if (request.bodyUsed) throw new Error("The request's body was read before it reached the server");
  // It is never cancelled, which would close the connection before the client has its answer.
  const reader = request.body?.getReader();
  const text = await collect(async () => (await reader?.read())?.value, maxBytes, strictUtf8)
    .catch(() => Promise.reject(invalid("The body is cut off, or is not UTF-8")))
    .finally(() => reader?.releaseLock());
  if (text === undefined) throw tooLarge();
  return text;
}

/** A parameter of the query. */
export function wholeNumber(
  c: Context,
  name: string,
  min: number,
  max: number,
): number | undefined {
  const text = c.req.query(name);
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && +text >= min && +text <= max) return +text;
  throw invalid(`${name} must be a whole number from ${min} to ${max}`);
}

export function flag(c: Context, name: string): boolean {
  const text = c.req.query(name) ?? "false";
  if (text !== "true" && text !== "false") throw invalid(`${name} must be true or false`);
  return text === "true";
}
