/** A run as a stream of events. */

import { onAbort } from "../../abort/listeners.js";
import type { LoopGraphEvent } from "../loop.js";
import type { NodeEvent, NodeWatcher } from "../node-events.js";
import type { AgentRunOptions } from "./options.js";

/** The last event of a run that succeeds is `result`. One that fails throws its error instead. */
export type AgentEvent =
  | {
      readonly type: "graph.started" | "graph.finished" | "graph.failed" | "graph.suspended";
      readonly graphId: string;
      /** Counts from 0. */
      readonly iteration: number;
    }
  | NodeEvent
  | { readonly type: "result"; readonly value: unknown };

const GRAPH_EVENTS = {
  started: "graph.started",
  completed: "graph.finished",
  failed: "graph.failed",
  suspended: "graph.suspended",
} as const;

/** With this many events unread, no Node starts and no model is read until the reader catches up. */
const BACKLOG_LIMIT = 64;

/** A promise that is replaced by a new one each time it is resolved. */
class Notifier {
  #promise: Promise<void> | undefined;
  #resolve: (() => void) | undefined;

  notified(): Promise<void> {
    this.#promise ??= new Promise((resolve) => {
      this.#resolve = resolve;
    });
    return this.#promise;
  }

  notify(): void {
    this.#resolve?.();
    this.#promise = undefined;
  }
}

type Start = (options: AgentRunOptions, watcher: NodeWatcher) => Promise<unknown>;
type Events = AsyncGenerator<AgentEvent, void, undefined>;

/** @internal Nothing runs before the first `next()`, and leaving the loop cancels the run. */
export function streamOf(start: Start, options: AgentRunOptions): Events {
  const closed = new Notifier();
  const events = eventsOf(start, options, closed);
  // A generator would hear these only after a pending `next()`, which may wait for a whole Node.
  for (const method of ["return", "throw"] as const) {
    const close = events[method].bind(events);
    events[method] = (value?: undefined) => {
      closed.notify();
      return close(value);
    };
  }
  return events;
}

async function* eventsOf(start: Start, options: AgentRunOptions, closed: Notifier): Events {
  const controller = new AbortController();
  const { signal } = controller;
  const [written, read] = [new Notifier(), new Notifier()];
  let backlog: AgentEvent[] = [];
  let isOver = false;
  const push = (event: AgentEvent) => {
    // A cancelled run is not held up any more, so what it could still say without end is dropped.
    if (signal.aborted && "delta" in event) return undefined;
    backlog.push(event);
    written.notify();
    return backlog.length >= BACKLOG_LIMIT && !signal.aborted ? read.notified() : undefined;
  };
  const cancel = (reason: unknown) => {
    controller.abort(reason);
    read.notify();
  };
  if (options.signal?.aborted) cancel(options.signal.reason);
  const stopListening = onAbort(options.signal, cancel);

  const { onBoundary, beforeNode, onApproval } = options;
  const hooks = {
    ...(onBoundary && { onBoundary: onBoundary.bind(options) }),
    ...(beforeNode && { beforeNode: beforeNode.bind(options) }),
    ...(onApproval && { onApproval: onApproval.bind(options) }),
    onGraph(event: LoopGraphEvent) {
      push({
        type: GRAPH_EVENTS[event.status],
        graphId: event.graphId,
        iteration: event.iteration,
      });
      options.onGraph?.(event);
    },
  };
  const run = start({ ...options, ...hooks, signal }, push);
  const end = () => {
    isOver = true;
    stopListening();
    written.notify();
  };
  const ended = run.then(end, end);
  let isClosed = false;
  closed.notified().then(() => {
    isClosed = true;
    if (!isOver) cancel(new DOMException("Stream consumer closed", "AbortError"));
  });
  try {
    while (backlog.length > 0 || !isOver) {
      if (backlog.length === 0) await written.notified();
      if (isClosed) return;
      const batch = backlog;
      backlog = [];
      read.notify();
      for (const event of batch) yield event;
    }
    yield { type: "result", value: await run };
  } finally {
    await ended;
  }
}
