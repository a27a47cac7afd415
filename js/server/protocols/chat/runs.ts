/**
 * The runs of one chat. A run's id is made of the Agent, the chat and a key for the user's message,
 * so a repeated request starts no second run, and any instance finds the newest turn in the store.
 * A message that is asked anew has the runs `key`, `key.2` and so on.
 */

import { createHash } from "node:crypto";
import type { Threads } from "../../../index.js";
import type { ServerContext, User } from "../../context.js";
import type { ResumeRequest, Runs, ServedRun, ServedSummary } from "../../runs.js";
import type { Content } from "./request.js";
import { Trace } from "./trace.js";

export const digest = (text: string) =>
  createHash("sha256").update(text).digest("hex").slice(0, 20);

export const keyOfMessage = (id: string) => (/^[\w-]{1,64}$/.test(id) ? id : digest(id));

/** A turn that failed has not: it can be tried again. */
export const hasEnded = ({ status }: ServedSummary) =>
  status === "completed" || status === "cancelled";

export const messageOf = ({ input }: ServedRun) => (input as { message?: unknown } | null)?.message;

export class ChatRuns {
  readonly thread: string;
  /** No other chat of any user has it. */
  readonly name: string;
  readonly #server: ServerContext;
  readonly #runs: Runs;
  readonly #user: User;
  readonly #agent: string;
  readonly #prefix: string;

  constructor(server: ServerContext, user: User, agent: string, thread: string) {
    this.thread = thread;
    this.#server = server;
    this.#runs = server.runs;
    this.#user = user;
    this.#agent = agent;
    this.#prefix = `chat-${digest(JSON.stringify([agent, thread]))}-`;
    this.name = this.#prefix + (user ?? "");
  }

  get threads(): Threads {
    return this.#server.agents.threads(this.#user, this.#agent);
  }

  keyOf(runId: string): string {
    return runId.slice(this.#prefix.length).split(".")[0] as string;
  }

  newest(): Promise<ServedSummary | undefined> {
    return this.#newestWith(this.#prefix);
  }

  async newestOf(key: string): Promise<ServedSummary | undefined> {
    const id = this.#prefix + key;
    return (await this.#newestWith(`${id}.`)) ?? this.find(id);
  }

  async #newestWith(prefix: string): Promise<ServedSummary | undefined> {
    return (await this.#runs.list(this.#user, { prefix, limit: 1 })).runs[0];
  }

  async *newestFirst(): AsyncGenerator<ServedSummary> {
    let after: string | undefined;
    do {
      const page = await this.#runs.list(this.#user, { prefix: this.#prefix, after });
      yield* page.runs;
      after = page.next;
    } while (after !== undefined);
  }

  get(id: string): Promise<ServedRun> {
    return this.#runs.get(this.#user, id);
  }

  /** Nothing for a run of another chat. */
  async find(id: string): Promise<ServedRun | undefined> {
    if (!id.startsWith(this.#prefix)) return undefined;
    return this.get(id).catch((error) => {
      if (error?.code === "RUN_NOT_FOUND") return undefined;
      throw error;
    });
  }

  async traceOf(id: string): Promise<Trace> {
    return new Trace(await this.#runs.journal(this.#user, id));
  }

  /** Gives the run's id. With an `earlier` run of that key, this is the next attempt. */
  async start(key: string, message: Content, earlier?: ServedSummary): Promise<string> {
    const attempt = earlier ? `.${Number(earlier.id.split(".")[1] ?? 1) + 1}` : "";
    const [id, input] = [this.#prefix + key + attempt, { message, thread: this.thread }];
    return (await this.#runs.start(this.#user, { agent: this.#agent, input, id })).id;
  }

  wait(id: string, signal?: AbortSignal): Promise<ServedRun> {
    return this.#runs.wait(this.#user, id, signal);
  }

  async resume(id: string, request: ResumeRequest = {}): Promise<void> {
    await this.#runs.resume(this.#user, id, request).catch((error) => {
      // Another request was quicker, and the stream shows what came of that.
      if (error?.code !== "ALREADY_DECIDED" && error?.code !== "RUN_BUSY") throw error;
    });
  }

  cancel(id: string): Promise<void> {
    return this.#runs.cancel(this.#user, id);
  }
}
