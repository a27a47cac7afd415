/**
 * Keeps up with a run. All that is shown comes from the store, so a reload shows the same. Events
 * only say when to ask again, and bring the text that models are writing.
 */

import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useMemo } from "react";
import { createStore, useStore } from "zustand";
import { type Packed, unpack } from "../../../../js/cli/report/packing.js";
import type { Recording } from "../../../../js/cli/report/recording.js";
import type { RunUpdate } from "../../../../js/cli/studio/protocol.js";
import type { Written } from "../../../../js/ui/run/conversation.js";
import { callName, type Trace, traceOf } from "../../../../js/ui/run/trace.js";
import { ApiError, api, request } from "../shell/api.js";
import { isPassing, noteChange, POLL_MS, pause } from "./polling.js";

const [LEAST_PAUSE_MS, TEXT_PAUSE_MS, REJOIN_MS, KEPT_MS] = [50, 30, 300, 10_000];

const WRITTEN = new Map<string, keyof Written>([
  ["text_delta", "text"],
  ["reasoning_delta", "reasoning"],
]);

export interface Followed {
  readonly trace?: Trace;
  readonly isOutdated?: boolean;
  readonly error?: ApiError | undefined;
  readonly writing: ReadonlyMap<string, Written>;
}

const followers = new Map<string, Follower>();

export function followerOf(id: string): Follower {
  const follower = followers.get(id) ?? new Follower(id);
  followers.set(id, follower);
  return follower;
}

export function useRun(id: string): Followed {
  const follower = useMemo(() => followerOf(id), [id]);
  useEffect(() => follower.watch(), [follower]);
  return useStore(follower.store);
}

export const runPath = (id: string, rest = "") => `/runs/${encodeURIComponent(id)}${rest}`;

export const isLive = ({ status }: Trace["run"]) => status === "running" || status === "pending";
export const isOver = ({ status }: Trace["run"]) =>
  status === "completed" || status === "cancelled";

class Follower {
  readonly store = createStore<Followed>(() => ({ writing: new Map() }));
  readonly #id: string;
  #recording: Recording | undefined;
  #known: RunUpdate["known"] | undefined;
  #settled = { calls: 0, boundaries: 0 };
  #watchers = 0;
  #following: AbortController | undefined;
  /** The read that has yet to begin, and when the one before it has ended and had its pause. */
  #next: Promise<void> | undefined;
  #rested: Promise<unknown> = Promise.resolve();
  readonly #written = new Map<string, Written>();
  #isTextDue = false;

  constructor(id: string) {
    this.#id = id;
  }

  /** Follows the run until the function that this gives is called. */
  watch(): () => void {
    followers.set(this.#id, this);
    if (this.#watchers++ === 0) this.#begin();
    return () => {
      if (--this.#watchers > 0) return;
      this.#following?.abort();
      const forget = () =>
        this.#watchers === 0 && followerOf(this.#id) === this && followers.delete(this.#id);
      setTimeout(forget, KEPT_MS);
    };
  }

  /** After this tab has changed the run. Resolves once that shows. */
  async catchUp(): Promise<void> {
    await this.#refresh();
    if (this.#watchers > 0) this.#begin();
  }

  async #begin(): Promise<void> {
    this.#following?.abort();
    this.#following = new AbortController();
    const { signal } = this.#following;
    while (!signal.aborted) {
      await this.#refresh();
      const { trace, error } = this.store.getState();
      if (trace && isOver(trace.run)) return;
      const isListening = trace && isLive(trace.run) && !error;
      // A stream that breaks off is joined again, and the read before that says what is wrong.
      const hasEnded =
        isListening &&
        (await this.#listen(signal).then(
          () => true,
          () => false,
        ));
      await pause(hasEnded ? REJOIN_MS : POLL_MS, signal);
    }
  }

  /** Reads come one at a time, and the slower they are the further apart. */
  #refresh(): Promise<void> {
    this.#next ??= this.#rested.then(() => {
      this.#next = undefined;
      const began = performance.now();
      const read = this.#read().catch((error) => {
        if (!(error instanceof ApiError && isPassing(error))) this.store.setState({ error });
      });
      this.#rested = read.then(() => {
        const milliseconds = Math.min(POLL_MS, LEAST_PAUSE_MS + performance.now() - began);
        return new Promise((resolve) => setTimeout(resolve, milliseconds));
      });
      return read;
    });
    return this.#next;
  }

  async #read(): Promise<void> {
    const query = new URLSearchParams(
      Object.entries(this.#known ?? {}).map(([key, it]) => [key, `${it}`]),
    );
    const answer = await api<Packed | undefined>(`/studio${runPath(this.#id)}?${query}`);
    if (this.store.getState().error) this.store.setState({ error: undefined });
    if (!answer) return;
    const { run, chart, calls, boundaries, isOutdated, known } = unpack(answer) as RunUpdate;
    const [before, settled] = [this.#recording, this.#settled];
    this.#recording = {
      run,
      chart: chart ?? (before as Recording).chart,
      calls: (before?.calls.slice(0, settled.calls) ?? []).concat(calls.items),
      boundaries: (before?.boundaries.slice(0, settled.boundaries) ?? []).concat(boundaries.items),
    };
    this.#known = known;
    settled.calls += calls.settled;
    settled.boundaries += boundaries.settled;
    this.store.setState({ trace: traceOf(this.#recording), isOutdated });
    if (before && before.run.status !== run.status) noteChange();
  }

  async #listen(signal: AbortSignal): Promise<void> {
    const from = this.#known?.calls ?? 0;
    const path = runPath(this.#id, from > 0 ? `/events?after=${from - 1}` : "/events");
    const { body } = await request(path, { signal });
    const events = body
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())
      .getReader();
    for (let next = await events?.read(); next?.value; next = await events?.read()) {
      this.#hear(JSON.parse(next.value.data));
    }
  }

  #hear(event: { type: string; iteration: number; nodeId: string; offset: number; delta: string }) {
    const name = callName(event);
    const kind = WRITTEN.get(event.type);
    if (kind) {
      const before = this.#written.get(name) ?? { text: "", reasoning: "" };
      const text = before[kind].slice(0, event.offset) + event.delta;
      this.#written.set(name, { ...before, [kind]: text });
    } else this.#refresh();
    // Another attempt begins its text anew.
    if (kind || (event.type === "node.started" && this.#written.delete(name))) this.#showText();
  }

  #showText(): void {
    if (this.#isTextDue) return;
    this.#isTextDue = true;
    setTimeout(() => {
      this.#isTextDue = false;
      this.store.setState({ writing: new Map(this.#written) });
    }, TEXT_PAUSE_MS);
  }
}
