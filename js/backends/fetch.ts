/** `fetch` on the native HTTP client: Node's own `Request` and `Response` around a transfer. */

import type { UnderlyingSource } from "node:stream/web";
import { addAbortListener, removeAbortListener } from "../abort/listeners.js";
import { core, nativeObject } from "../bridge/index.js";
import { throwIfAborted } from "../runtime/signals.js";
import {
  afterDueTurn,
  endTransfer,
  fetchFailed,
  type NativeRequest,
  type Transfer,
  terminated,
} from "./transfer.js";

interface Head {
  readonly status: number;
  readonly statusText: string;
  readonly headers: [string, string][];
}

const open = nativeObject<[NativeRequest], Transfer<Head, string | undefined>>(core.http.fetch);

/** `Response` refuses a body with these. */
const BODILESS = [204, 205, 304];

/**
 * A `fetch` that does its networking and TLS off the main thread, and has no time limit of its own.
 * It follows no redirect: the 3xx response is returned, or with `redirect: "error"` is a failure.
 */
export async function nativeFetch(
  input: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  const request = new Request(input, init);
  // Passing over these would skip a check of the body, or go around a proxy.
  if (request.integrity) throw new TypeError("nativeFetch does not support integrity");
  if (init && "dispatcher" in init && init.dispatcher) {
    throw new TypeError("nativeFetch does not support a dispatcher");
  }
  // A `Request` has a signal of its own, which stops following ours once it has been collected.
  const signal =
    init?.signal === undefined && input instanceof Request
      ? input.signal
      : (init?.signal ?? undefined);
  const { url, method, redirect } = request;
  const bytes = request.body ? await readUpload(request.body, signal) : undefined;
  throwIfAborted(signal);
  const transfer = open({
    url,
    method,
    redirect,
    headers: Object.fromEntries(request.headers),
    bytes,
  });

  let isOpen = true;
  let body: ReadableStreamDefaultController<Uint8Array> | undefined;
  const listener = {
    abort(reason: unknown) {
      body?.error(reason);
      end();
    },
  };
  function end(): void {
    if (isOpen) endTransfer(transfer);
    isOpen = false;
    if (signal) removeAbortListener(signal, listener);
  }
  const source: UnderlyingSource<Uint8Array> = {
    start(controller) {
      body = controller;
    },
    async pull(controller) {
      const piece = await transfer.read().then(afterDueTurn, (cause) => {
        end();
        terminated(cause);
      });
      if (piece !== undefined) return controller.enqueue(Buffer.from(piece, "latin1"));
      end();
      controller.close();
    },
    cancel: end,
  };

  if (signal) addAbortListener(signal, listener);
  try {
    const head = await transfer.head();
    throwIfAborted(signal);
    if (method === "HEAD" || BODILESS.includes(head.status)) end();
    const stream = isOpen ? new ReadableStream(source, { highWaterMark: 0 }) : null;
    return Object.defineProperty(new Response(stream, head), "url", { value: url });
  } catch (cause) {
    end();
    throwIfAborted(signal);
    fetchFailed(cause);
  }
}

/** Piping is what lets an abort end the wait for a stream that has stalled. */
async function readUpload(body: ReadableStream<Uint8Array>, signal?: AbortSignal): Promise<string> {
  const chunks: Uint8Array[] = [];
  await body.pipeTo(
    new WritableStream({ write: (chunk) => void chunks.push(chunk) }),
    signal && { signal },
  );
  return Buffer.concat(chunks).toString("latin1");
}
