/** Responses that stream, and how the server learns that their client has gone. */

import type { UnderlyingSource } from "node:stream/web";
import type { Context } from "hono";

/** Proxies close a connection that is silent for 30 or 60 seconds. */
const KEEP_ALIVE_MS = 15_000;
/** A client that takes nothing for this long would else keep its place among the streams for good. */
const STALLED_MS = 300_000;

const encoder = new TextEncoder();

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
