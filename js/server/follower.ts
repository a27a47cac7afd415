/**
 * One client's view of a run in progress. It has only a position, and is never pushed to: it takes
 * what comes next from the run, if this process holds that and is not far ahead, or else from the
 * store. So a slow client costs no memory, and holds nothing up.
 */

import type { Run, RunEvent, RunStatus, RunStore } from "../backends/runs/types.js";
import { withSafeError } from "../internal/index.js";
import type { HeldRuns } from "./held.js";
import {
  bytesOf,
  type Draft,
  type HeldRun,
  type Place,
  placeOf,
  RECENT_BYTES,
} from "./held-run.js";
import { textOf } from "./text.js";
import { type ServedRun, viewOf } from "./views.js";

/** A page of the store starts small, and grows only while its events are. */
const [FIRST_PAGE, LARGEST_PAGE] = [8, 64];
const LET_GO_MS = 5000;
/** Nothing tells of what another process writes. A run that has just moved is asked for sooner. */
const [MIN_POLL_MS, MAX_POLL_MS] = [50, 800];
const DELTA_TYPES = ["reasoning_delta", "text_delta"] as const;

/** The call's text is now its first `offset` code units, and then `delta`. */
export type Delta = Place & {
  readonly type: (typeof DELTA_TYPES)[number];
  readonly offset: number;
  readonly delta: string;
};

export type ServerEvent = RunEvent | Delta | { readonly type: "end"; readonly run: ServedRun };

export interface RunSource {
  readonly store: RunStore;
  readonly held: HeldRuns;
  /** Whether the run stays as it is until somebody asks for something. */
  hasStopped(run: Run): boolean;
}

/** How much of a draft the client has. */
type Sent = Record<Delta["type"], { pieces: number; length: number }>;

export class Follower {
  /** By `nodeId`. */
  readonly #sent = new Map<string, Sent>();
  readonly #stops: (() => void)[];
  #live: HeldRun | undefined;
  /** Read from the store, and not yet taken. */
  #ahead: RunEvent[] = [];
  #pageSize = FIRST_PAGE;
  /** As the store gave it last. */
  #status: RunStatus | undefined = "running";
  #hasChanged = false;
  #wake: (() => void) | undefined;
  #pollMs = MIN_POLL_MS;

  /** `id` is the store's. */
  constructor(
    private readonly source: RunSource,
    private readonly id: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    const wake = () => {
      this.#hasChanged = true;
      // What a model writes within one turn of the event loop then goes out as one delta.
      if (this.#wake) setImmediate(this.#wake);
      this.#wake = undefined;
    };
    signal?.addEventListener("abort", wake);
    this.#stops = [source.held.watch(id, wake), () => signal?.removeEventListener("abort", wake)];
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  /** Ends without `end` on an abort, or when the server closes before the run has stopped. */
  async *events(from: number): AsyncGenerator<ServerEvent, void, undefined> {
    const { held } = this.source;
    const timer = setInterval(() => this.#letGo(), LET_GO_MS).unref();
    this.#stops.push(() => clearInterval(timer));
    for (let seq = from; !this.signal?.aborted; ) {
      this.#hasChanged = false;
      if (this.#live?.isOver && !this.#live.eventAt(seq)) {
        this.#live = undefined;
        this.#status = undefined;
      }
      this.#live ??= held.get(this.id);
      const next = this.#ahead.shift() ?? this.#live?.eventAt(seq);
      if (next) {
        seq++;
        for (const delta of this.#deltas(this.#live?.endedBy(next) ?? [])) yield delta;
        for (const event of this.#shown(next)) yield event;
      } else if (this.#live?.next === seq) {
        for (const delta of this.#deltas(this.#live.drafts.values())) yield delta;
        if (held.isClosed && !this.#hasChanged) return;
        await this.#change();
      } else {
        const isLastLook = held.isClosed;
        const found = await this.#look(seq);
        if (typeof found === "object") return yield { type: "end", run: viewOf(found) };
        if (found === "more") continue;
        if (isLastLook) return;
        await this.#poll();
      }
    }
  }

  /** Reads on in the store. Gives the run if that has stopped, and has no further event. */
  async #look(from: number): Promise<Run | "more" | "nothing"> {
    const { store } = this.source;
    const mayHaveStopped = !this.#live && this.#status !== "running";
    // The run comes first: if no event follows, it is the run that these events led to.
    const run = mayHaveStopped ? await store.get(this.id) : undefined;
    const { events, status } = await store.readEvents(this.id, { from, limit: this.#pageSize });
    this.#status = status;
    this.#keep(events);
    if (events.length > 0) this.#pollMs = MIN_POLL_MS;
    else if (run) return run.status === status && this.source.hasStopped(run) ? run : "nothing";
    else if (this.#live || status === "running") return "nothing";
    return "more";
  }

  /** Keeps the first event, and as many more as have room. */
  #keep(page: RunEvent[]): void {
    let bytes = 0;
    const excess = page.findIndex((event) => {
      bytes += bytesOf(event);
      return bytes > RECENT_BYTES;
    });
    if (excess !== -1) this.#pageSize = excess + 1;
    else if (page.length === this.#pageSize)
      this.#pageSize = Math.min(2 * page.length, LARGEST_PAGE);
    this.#ahead = excess === -1 ? page : page.slice(0, Math.max(1, excess));
  }

  /** A client that has stalled is to keep nothing in memory that the store can give again. */
  #letGo(): void {
    this.#ahead = [];
    if (this.#live?.isOver) this.#live = undefined;
  }

  /** Gives nothing on an abort, or when the server closes first. */
  async stopped(): Promise<Run | undefined> {
    const { store, held } = this.source;
    while (!this.signal?.aborted) {
      this.#hasChanged = false;
      if (held.has(this.id) && !held.isClosed) {
        await this.#change();
        continue;
      }
      const run = await store.get(this.id);
      if (this.source.hasStopped(run)) return run;
      if (held.isClosed) break;
      await this.#poll();
    }
    return undefined;
  }

  /** The event, after whatever of a finished call's text the client does not have. */
  #shown(event: RunEvent): ServerEvent[] {
    if (!("nodeId" in event)) return [event];
    const offset = this.#sent.get(event.nodeId)?.text_delta.length ?? 0;
    this.#sent.delete(event.nodeId);
    const delta = event.type === "node.finished" && writtenIn(event).slice(offset);
    const missed = delta ? [{ type: "text_delta", ...placeOf(event), offset, delta } as const] : [];
    return [...missed, withSafeError(event)];
  }

  #deltas(drafts: Iterable<Draft>): Delta[] {
    const deltas: Delta[] = [];
    for (const draft of drafts) {
      const { nodeId } = draft.place;
      const sent = this.#sent.get(nodeId) ?? nothingSent();
      this.#sent.set(nodeId, sent);
      for (const type of DELTA_TYPES) {
        const { pieces, length: offset } = sent[type];
        const delta = draft[type].slice(pieces).join("");
        if (delta === "") continue;
        sent[type] = { pieces: draft[type].length, length: offset + delta.length };
        deltas.push({ type, ...draft.place, offset, delta });
      }
    }
    return deltas;
  }

  #change(): Promise<void> | undefined {
    if (this.#hasChanged) return undefined;
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  async #poll(): Promise<void> {
    const timer = setTimeout(() => this.#wake?.(), this.#pollMs);
    this.#pollMs = Math.min(this.#pollMs * 2, MAX_POLL_MS);
    await this.#change();
    clearTimeout(timer);
  }
}

function nothingSent(): Sent {
  return { text_delta: { pieces: 0, length: 0 }, reasoning_delta: { pieces: 0, length: 0 } };
}

/** What the model wrote, if the call was one model call. */
function writtenIn({ node, output }: { node: string; output?: unknown }): string {
  return node === "INFER.REASONING.SAMPLE" ? textOf(Object(output).output?.message?.content) : "";
}
