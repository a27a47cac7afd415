/** All that routes do with runs. Ids are the client's, and a user reaches only their own. */

import { randomUUID } from "node:crypto";
import type {
  ForkOptions,
  ListRunsOptions,
  PageOptions,
  ResumeOptions,
  Run,
  RunEvent,
  RunStore,
} from "../backends/runs/types.js";
import { stateDigest } from "../index.js";
import { withSafeError } from "../internal/index.js";
import type { Agents } from "./agents.js";
import type { Embedding, User } from "./context.js";
import { answeredIn, checkDecisions, type Decisions, refusalToResume } from "./decisions.js";
import { draining, HttpError, invalid, refusalOf } from "./errors.js";
import { Follower, type RunSource, type ServerEvent } from "./follower.js";
import type { HeldRuns } from "./held.js";
import type { HeldRun } from "./held-run.js";
import type { ServerLimits } from "./options.js";
import { Quota } from "./quota.js";
import {
  RUN_ID,
  type ServedRun,
  type ServedSummary,
  type ServerMetadata,
  scopeOf,
  serverMetadataOf,
  viewOf,
} from "./views.js";

export type { ServedRun, ServedSummary, ServerEvent };

/** A client hears of a waiting call while others are still running, and may answer at once. */
const BUSY_WAIT_MS = 10_000;

export interface StartRequest extends ServerMetadata {
  readonly agent?: string | undefined;
  readonly input: unknown;
  readonly id?: string | undefined;
}

export type ResumeRequest = Decisions & Pick<ResumeOptions, "allowChangedDefinition">;

export type ListRequest = {
  readonly [Key in "prefix" | "status" | "limit" | "after"]?: ListRunsOptions[Key] | undefined;
};

const notFound = () => new HttpError(404, "RUN_NOT_FOUND", "There is no such run");

export class Runs {
  readonly #store: RunStore;
  readonly #held: HeldRuns;
  readonly #streams: Quota;

  constructor(
    private readonly source: RunSource,
    private readonly agents: Agents,
    limits: ServerLimits,
    private readonly embedding: Embedding | undefined,
    private readonly report: (error: unknown) => void,
  ) {
    this.#store = source.store;
    this.#held = source.held;
    this.#streams = new Quota("streams", limits.streams, limits.streamsPerUser);
  }

  /** Resolves once the run is stored. To repeat a request with an `id` starts nothing. */
  async start(user: User, request: StartRequest): Promise<{ id: string; isNew: boolean }> {
    const { input, id = randomUUID(), metadata, origin } = request;
    const agent = this.agents.get(request.agent);
    const { definition } = agent.compiled;
    const stored = {
      id: newId(user, id),
      ...(user !== undefined && { user }),
      metadata: {
        ...this.embedding?.metadataOf(definition.id),
        server: defined({ metadata, origin }),
      },
    };
    try {
      await this.#held.advance(stored.id, user, { agent, definition }, (it, options) =>
        this.#store.run(it, input, { ...options, ...stored }),
      );
      return { id, isNew: true };
    } catch (error) {
      const mayExist = error instanceof HttpError || refusalOf(error) === "RUN_EXISTS";
      if (request.id === undefined || !mayExist) throw error;
      await this.#held.get(stored.id)?.begun.catch(() => {});
      const run = await this.#find(user, id).catch(() => Promise.reject(error));
      if (run.agentId === definition.id && isSame(run.input, input)) return { id, isNew: false };
      throw new HttpError(409, "RUN_EXISTS", `The run ${id} has another Agent or input`);
    }
  }

  async get(user: User, id: string): Promise<ServedRun> {
    return viewOf(await this.#find(user, id));
  }

  /** After a deploy it may be another than the one that is served. */
  async definitionOf(user: User, id: string): Promise<Run["definition"]> {
    return (this.#heldFor(user, id) ?? (await this.#find(user, id))).definition;
  }

  async list(user: User, request: ListRequest): Promise<{ runs: ServedSummary[]; next?: string }> {
    const { limit = 50, status } = request;
    const scope = scopeOf(user);
    const prefix = request.prefix && scope + request.prefix;
    let after = request.after === undefined ? undefined : await this.#owned(user, request.after);
    const runs: ServedSummary[] = [];
    do {
      const options = { ...defined({ status, prefix, after }), user: user ?? null };
      const page = await this.#store.list({ ...options, limit: limit + 1 });
      // A program that shares the store may have given this user a run that has no id here.
      runs.push(...page.filter((run) => run.id.startsWith(scope)).map(viewOf));
      after = page[limit]?.id;
    } while (after !== undefined && runs.length <= limit);
    const next = runs.length > limit ? runs[limit - 1]?.id : undefined;
    return { runs: runs.slice(0, limit), ...defined({ next }) };
  }

  async calls(user: User, id: string, page: PageOptions) {
    const { calls, ...rest } = await this.#store.readCalls(await this.#owned(user, id), page);
    return { calls: calls.map(withSafeError), ...rest };
  }

  /** All its events so far, as they are stored. They are not fit to send. */
  async journal(user: User, id: string): Promise<RunEvent[]> {
    return (await this.#store.readEvents(await this.#owned(user, id))).events;
  }

  async boundaries(user: User, id: string, page: PageOptions) {
    return this.#store.readBoundaries(await this.#owned(user, id), page);
  }

  /** Resolves once the decisions are stored, and the run goes on. */
  async resume(user: User, id: string, request: ResumeRequest): Promise<void> {
    const deadline = AbortSignal.timeout(BUSY_WAIT_MS);
    for (;;) {
      const run = await this.#find(user, id);
      try {
        return await this.carryOn(run, { ...request, ...checkDecisions(run, request) });
      } catch (error) {
        const waits = Object(error).code === "RUN_BUSY" && answeredIn(request).length > 0;
        if (waits && (await this.admit(user, () => this.#stopped(run.id, deadline)))) continue;
        throw refusalToResume(error);
      }
    }
  }

  /** Advances a run of the store, by default under its recorded definition. */
  carryOn(run: Run, request: ResumeRequest = {}): Promise<void> {
    const agent = this.agents.get(run.agentId);
    const served = agent.compiled.definition;
    const isServed = request.allowChangedDefinition || isSame(run.definition, served);
    const job = { ...request, agent, run, definition: isServed ? served : run.definition };
    return this.#held.advance(run.id, run.user, job, (it, options) =>
      this.#store.resume(it, run.id, { ...request, ...options }),
    );
  }

  async cancel(user: User, id: string): Promise<void> {
    const stored = await this.#owned(user, id);
    await this.#store.cancel(stored);
    this.#held.get(stored)?.controller.abort();
    this.#held.notify(stored);
  }

  async fork(user: User, id: string, options: Omit<ForkOptions, "metadata">): Promise<ServedRun> {
    const source = await this.#find(user, id);
    // The fork is not a turn of whatever started its source.
    const { origin: _, ...server } = serverMetadataOf(source) ?? {};
    const metadata = { ...this.embedding?.metadataOf(source.agentId), server };
    const forkId = newId(user, options.id ?? randomUUID());
    return viewOf(await this.#store.fork(source.id, { ...options, id: forkId, metadata }));
  }

  /**
   * Does `work` in a place among the streams, or throws a 429. What ends in `follow` or `wait` begins
   * here: after a 429 that came once the run had started, a client's retry would start another.
   */
  async admit<T>(user: User, work: () => Promise<T>): Promise<T> {
    this.#streams.check(user);
    this.#streams.add(user, 1);
    try {
      return await work();
    } finally {
      this.#streams.add(user, -1);
    }
  }

  /**
   * The events from the `seq` `from` on, which hold a place among the streams while they are read.
   * Give a `signal` that aborts when the client has gone.
   */
  async follow(
    user: User,
    id: string,
    { from = 0, signal }: { readonly from?: number; readonly signal?: AbortSignal } = {},
  ): Promise<AsyncGenerator<ServerEvent, void, undefined>> {
    return this.#events(user, await this.#owned(user, id), from, signal);
  }

  async *#events(user: User, id: string, from: number, signal: AbortSignal | undefined) {
    const follower = new Follower(this.source, id, signal);
    this.#streams.add(user, 1);
    try {
      yield* follower.events(from);
    } catch (error) {
      // The client rejoins, and then hears what is wrong.
      if (!refusalOf(error) && !this.#held.isClosed) this.report(error);
    } finally {
      this.#streams.add(user, -1);
      follower.close();
    }
  }

  /** Whether the run has stopped, with no more than `count` events. */
  async hasEndedAt(user: User, id: string, count: number): Promise<boolean> {
    const run = await this.#find(user, id);
    if (!this.source.hasStopped(run)) return false;
    return (await this.#store.readEvents(run.id, { limit: 0 })).count <= count;
  }

  /** Gives the run once it has stopped. */
  async wait(user: User, id: string, signal?: AbortSignal): Promise<ServedRun> {
    const run = await this.#stopped(await this.#owned(user, id), signal);
    if (!run) throw draining();
    return viewOf(run);
  }

  async #stopped(id: string, signal: AbortSignal | undefined) {
    const follower = new Follower(this.source, id, signal);
    try {
      return await follower.stopped();
    } finally {
      follower.close();
    }
  }

  async #find(user: User, id: string): Promise<Run> {
    const run = await this.#store.get(scopeOf(user) + id).catch((error) => {
      if (!refusalOf(error)) throw error;
    });
    if (!run || run.user !== user) throw notFound();
    return run;
  }

  /** The stored id of a run that is the user's. */
  async #owned(user: User, id: string): Promise<string> {
    if (!this.#heldFor(user, id)) await this.#find(user, id);
    return scopeOf(user) + id;
  }

  #heldFor(user: User, id: string): HeldRun | undefined {
    const held = this.#held.get(scopeOf(user) + id);
    // Until it has begun, it may be a failing attempt to start a run under somebody else's id.
    return held?.hasBegun && held.user === user ? held : undefined;
  }
}

function newId(user: User, id: string): string {
  if (RUN_ID.test(id)) return scopeOf(user) + id;
  throw invalid("A run's id is a letter or digit, and then up to 127 of those or of _ . : @ -");
}

function isSame(one: unknown, other: unknown): boolean {
  return stateDigest(one) === stateDigest(other);
}

/** The store wants a key to be absent, rather than `undefined`. */
function defined<Fields extends object>(fields: Fields) {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries) as { [Key in keyof Fields]?: Exclude<Fields[Key], undefined> };
}
