/** Reading requests, and streaming responses. */

import type { UnderlyingSource } from "node:stream/web";
import type { Context } from "hono";
import { core, nativeFunction } from "../internal/index.js";
import { HttpError, invalid } from "./errors.js";
import { safeJson } from "./failures.js";
import type { ServerLimits } from "./options.js";

/** Proxies close a connection that is silent for 30 or 60 seconds. */
const KEEP_ALIVE_MS = 15_000;
/** A client that takes nothing for this long would else keep its place among the streams for good. */
const STALLED_MS = 300_000;

const problemsOf = nativeFunction<(text: string) => { code: string; message: string }[]>(
  core.check.json,
);
const checkBody = nativeFunction<(schema: object, body: unknown) => void>(core.server.checkBody);
const [decoder, encoder] = [new TextDecoder("utf-8", { fatal: true }), new TextEncoder()];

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
  const check = (size: number) => {
    if (size > maxBytes)
      throw new HttpError(413, "BODY_TOO_LARGE", `The body is larger than ${maxBytes} bytes`);
  };
  check(Number(request.headers.get("content-length")));
  if (request.bodyUsed) throw new Error("The request's body was read before it reached the server");
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // Cancelling would close the connection before the client has its answer.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      check(size);
      chunks.push(chunk);
    }
    return decoder.decode(Buffer.concat(chunks));
  } catch (error) {
    throw error instanceof HttpError ? error : invalid("The body is cut off, or is not UTF-8");
  }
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

/** Of a client that has gone, some hosts abort the request, and others cancel the body. */
export function departureOf(c: Context): { signal: AbortSignal; onCancel(): void } {
  const cancelled = new AbortController();
  const signal = AbortSignal.any([c.req.raw.signal, cancelled.signal]);
  return { signal, onCancel: () => cancelled.abort() };
}

/**
 * Server-sent events. The next of `frames` is asked for only when the client has taken the last, so
 * nothing piles up. If they throw, the response ends early, which a client takes as a lost connection.
 */
export function eventStream(
  frames: AsyncIterable<string>,
  headers?: Readonly<Record<string, string>>,
  onCancel?: () => void,
): Response {
  const iterator = frames[Symbol.asyncIterator]();
  let keepAlive: NodeJS.Timeout | undefined;
  let isOver = false;
  let stalledMs = 0;
  const end = () => {
    isOver = true;
    clearInterval(keepAlive);
  };
  const cancel = () => {
    end();
    onCancel?.();
    iterator.return?.().catch(() => {});
  };
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      keepAlive ??= setInterval(() => {
        const isTaken = controller.desiredSize === 0;
        stalledMs = isTaken ? 0 : stalledMs + KEEP_ALIVE_MS;
        if (isTaken) controller.enqueue(encoder.encode(":\n\n"));
        if (stalledMs < STALLED_MS) return;
        cancel();
        controller.error(new Error("A client has stopped reading its stream, which is closed"));
      }, KEEP_ALIVE_MS).unref();
      const next = await iterator.next().catch(() => undefined);
      if (isOver) return;
      if (next && !next.done) return controller.enqueue(encoder.encode(next.value));
      end();
      controller.close();
    },
    cancel,
  };
  // So a body that nobody reads, as that of a HEAD request, starts nothing.
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), {
    headers: {
      "content-type": "text/event-stream",
      // Without these two, compression middleware and nginx hold events back.
      "cache-control": "no-store, no-transform",
      "x-accel-buffering": "no",
      ...headers,
    },
  });
}
