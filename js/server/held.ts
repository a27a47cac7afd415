/** The runs that this process is advancing. They outlive the requests that began them. */

import type { ResumeOptions, RunAgent } from "../backends/runs/types.js";
import { compileAgent } from "../index.js";
import type { Advance, Job, User } from "./context.js";
import { draining, HttpError, refusalOf } from "./errors.js";
import { HeldRun } from "./held-run.js";
import type { AgentServerOptions, ServerLimits } from "./options.js";
import { Quota } from "./quota.js";

/** A tool that ignores its signal would otherwise keep a server from closing. */
const ABORT_GRACE_MS = 3000;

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
