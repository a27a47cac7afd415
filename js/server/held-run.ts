/** A run that this process is advancing: its latest events, and what its models are writing. */

import type { ResumeOptions, RunEvent } from "../backends/runs/types.js";
import { sizeOf } from "../internal/index.js";
import type { Job, User } from "./context.js";

/** A follower that is further behind than either of these reads from the store. */
const RECENT_EVENTS = 256;
export const RECENT_BYTES = 1 << 19;

/** About what it takes in memory. */
export function bytesOf(value: object): number {
  const size = sizeOf(value, "copy");
  return size ? size.characters + 16 * size.values : Infinity;
}

interface Recent {
  readonly event: RunEvent;
  /** The one that the event put an end to. */
  readonly draft: Draft | undefined;
  readonly bytes: number;
}

export type Place = Pick<
  Extract<RunEvent, { nodeId: string }>,
  "iteration" | "graphId" | "nodeId" | "node"
>;

/** What a call in progress has written so far, in the pieces in which it came. */
export interface Draft {
  readonly place: Place;
  readonly text_delta: string[];
  readonly reasoning_delta: string[];
}

export function placeOf({ iteration, graphId, nodeId, node }: Place): Place {
  return { iteration, graphId, nodeId, node };
}

export class HeldRun {
  readonly controller = new AbortController();
  readonly definition: Job["definition"];
  /** By `nodeId`. */
  readonly drafts = new Map<string, Draft>();
  /** The `seq` of its next event. That of a resumed run is not known before the first. */
  next: number | undefined;
  hasBegun = false;
  isOver = false;
  /** Resolves once the run and its decisions are stored. */
  begun!: Promise<void>;
  ended!: Promise<void>;
  /** By `seq`, oldest first. */
  readonly #recent = new Map<number, Recent>();
  #recentBytes = 0;
  #iteration = 0;

  constructor(
    readonly user: User,
    { definition, run }: Job,
  ) {
    this.definition = definition;
    this.next = run ? undefined : 0;
  }

  eventAt(seq: number): RunEvent | undefined {
    return this.#recent.get(seq)?.event;
  }

  /** The draft that a recent event put an end to, if any. The store has no reasoning. */
  endedBy({ seq }: RunEvent): Draft[] {
    const draft = this.#recent.get(seq)?.draft;
    return draft ? [draft] : [];
  }

  record(event: RunEvent): void {
    this.next = event.seq + 1;
    let draft: Draft | undefined;
    if ("nodeId" in event) {
      this.#iteration = event.iteration;
      draft = this.drafts.get(event.nodeId);
      this.drafts.delete(event.nodeId);
    }
    const bytes = Math.min(bytesOf([event, draft]), RECENT_BYTES + 1);
    this.#recent.set(event.seq, { event, draft, bytes });
    this.#recentBytes += bytes;
    for (const [seq, oldest] of this.#recent) {
      if (this.#recent.size <= RECENT_EVENTS && this.#recentBytes <= RECENT_BYTES) break;
      this.#recent.delete(seq);
      this.#recentBytes -= oldest.bytes;
    }
  }

  write(delta: Parameters<NonNullable<ResumeOptions["onDelta"]>>[0]): void {
    // The branches of a strategy write at once, and none of them is the call's text.
    if (delta.type === "action_delta" || delta.branch !== undefined) return;
    let draft = this.drafts.get(delta.nodeId);
    if (!draft) {
      const place = placeOf({ ...delta, iteration: this.#iteration });
      draft = { place, text_delta: [], reasoning_delta: [] };
      this.drafts.set(delta.nodeId, draft);
    }
    draft[delta.type].push(delta.delta);
  }
}
