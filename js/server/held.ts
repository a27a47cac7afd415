/** The runs that this process is advancing. They outlive the requests that began them. */

import type { ResumeOptions, RunAgent, RunEvent } from "../backends/runs/types.js";
import { compileAgent } from "../index.js";
import type { Advance, Job, User } from "./context.js";
import { draining, HttpError, refusalOf } from "./errors.js";
import type { AgentServerOptions, ServerLimits } from "./options.js";
import { Quota } from "./quota.js";

/** A follower that is further behind than this reads from the store. */
const RECENT_EVENTS = 256;
/** A tool that ignores its signal would otherwise keep a server from closing. */
const ABORT_GRACE_MS = 3000;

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
  readonly #recent: RunEvent[] = [];
  readonly #ended = new WeakMap<RunEvent, Draft>();
  #iteration = 0;

  constructor(
    readonly user: User,
    { definition, run }: Job,
  ) {
    this.definition = definition;
    this.next = run ? undefined : 0;
  }

  eventAt(seq: number): RunEvent | undefined {
    const event = this.#recent[seq % RECENT_EVENTS];
    return event?.seq === seq ? event : undefined;
  }

  /** The draft that a recent event put an end to, if any. The store has no reasoning. */
  endedBy(event: RunEvent): Draft[] {
    const draft = this.#ended.get(event);
    return draft ? [draft] : [];
  }

  record(event: RunEvent): void {
    this.#recent[event.seq % RECENT_EVENTS] = event;
    this.next = event.seq + 1;
    if (!("nodeId" in event)) return;
    this.#iteration = event.iteration;
    const draft = this.drafts.get(event.nodeId);
    if (draft) this.#ended.set(event, draft);
    this.drafts.delete(event.nodeId);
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

/** All ids here are the store's. */
export class HeldRuns extends Map<string, HeldRun> {
  isDraining = false;
  isClosed = false;
  readonly #drain = new AbortController();
  readonly #quota: Quota;
  readonly #watchers = new Map<string, Set<() => void>>();

  constructor(
    private readonly options: AgentServerOptions,
    limits: ServerLimits,
    private readonly report: (error: unknown, runId: string) => void,
  ) {
    super();
    this.#quota = new Quota("runs", limits.runs, limits.runsPerUser);
  }

  /** Settles as `begun` does. What happens to the run after that is in the store. */
  async advance(
    id: string,
    user: User,
    job: Job,
    begin: (agent: RunAgent, options: ResumeOptions) => Promise<unknown>,
  ): Promise<void> {
    if (this.isDraining) throw draining();
    if (this.has(id)) throw new HttpError(409, "RUN_BUSY", "The run is already running");
    this.#quota.check(user);
    this.#quota.add(user, 1);
    const held = new HeldRun(user, job);
    this.set(id, held);
    held.begun = new Promise((resolve, reject) => {
      const onBegin = () => {
        held.hasBegun = true;
        resolve();
      };
      const options = { ...this.#optionsFor(id, held), onBegin };
      held.ended = this.#conduct(job, (agent, hooks) => begin(agent, { ...options, ...hooks }))
        .then(onBegin, (error) =>
          held.hasBegun ? this.#noteFailure(id, held, error) : reject(error),
        )
        .finally(() => {
          held.isOver = true;
          this.delete(id);
          this.#quota.add(user, -1);
          this.notify(id);
        });
    });
    return held.begun;
  }

  #optionsFor(id: string, held: HeldRun): ResumeOptions {
    const { beforeNode } = this.options;
    return {
      ...(beforeNode && { beforeNode }),
      signal: held.controller.signal,
      drainSignal: this.#drain.signal,
      onEvent: (event) => {
        held.record(event);
        this.notify(id);
      },
      onDelta: (delta) => {
        held.write(delta);
        this.notify(id);
      },
    };
  }

  async #conduct(job: Job, advance: Advance): Promise<unknown> {
    const { agent, definition } = job;
    if (this.options.embedding) return this.options.embedding.conduct(job, advance);
    if (definition === agent.compiled.definition) return advance(agent);
    return advance({ compiled: compileAgent(definition), runtime: agent.runtime });
  }

  #noteFailure(id: string, held: HeldRun, error: unknown): void {
    const waits = ["AgentSuspendedError", "UncertainGraphCheckpointError"];
    const wasStopped = held.controller.signal.aborted || error === this.#drain.signal.reason;
    if (wasStopped || waits.includes(Object(error).name)) return;
    if (refusalOf(error) !== "RUN_CANCELLED") this.report(error, id);
  }

  /** Calls `wake` whenever this process changes the run, until the returned function is called. */
  watch(id: string, wake: () => void): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(wake));
    return () => {
      if (watchers.delete(wake) && watchers.size === 0) this.#watchers.delete(id);
    };
  }

  notify(id: string): void {
    for (const wake of this.#watchers.get(id) ?? []) wake();
  }

  /**
   * For half of the time, runs go on. Then they start no further call, since an abort would leave
   * a tool's call uncertain. Only what is still in progress at the end is aborted.
   */
  async drain(milliseconds: number): Promise<void> {
    this.isDraining = true;
    const ended = Promise.all([...this.values()].map((held) => held.ended));
    await endedOrAfter(ended, milliseconds / 2);
    this.#drain.abort();
    await endedOrAfter(ended, milliseconds / 2);
    for (const held of this.values()) held.controller.abort();
    await endedOrAfter(ended, ABORT_GRACE_MS);
    this.isClosed = true;
    for (const id of this.#watchers.keys()) this.notify(id);
  }
}

async function endedOrAfter(ended: Promise<unknown>, milliseconds: number): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const passed = new Promise((resolve) => {
    timer = setTimeout(resolve, milliseconds);
  });
  await Promise.race([ended, passed]);
  clearTimeout(timer);
}
