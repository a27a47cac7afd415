/**
 * The runs of one chat. A run's id is made of the Agent, the chat and the user's message, so a
 * repeated request starts no second run, and any instance finds a chat's newest turn in the store.
 */

import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { PendingNodeCall } from "../../../runtime/checkpoint.js";
import { HttpError } from "../../errors.js";
import type { ResumeRequest, Runs, ServedRun, ServedSummary } from "../../runs.js";
import { partsOf, STORED, type UiMessage, uiMessagesOf } from "./history.js";
import type { Locks } from "./locks.js";
import { approvalIdOf } from "./reply.js";
import type { Answers, Content, Question } from "./request.js";

/** How often a model may ask again for what a new message has turned down. */
const MAX_DENIALS = 3;

const digest = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 20);

export class Turns {
  readonly #runs: Runs;
  readonly #locks: Locks;
  readonly #user: string | undefined;
  readonly #agent: string;
  readonly #thread: string;
  readonly #prefix: string;

  constructor(runs: Runs, locks: Locks, user: string | undefined, agent: string, thread: string) {
    this.#runs = runs;
    this.#locks = locks;
    this.#user = user;
    this.#agent = agent;
    this.#thread = thread;
    this.#prefix = `chat-${digest(JSON.stringify([agent, thread]))}-`;
  }

  async newest(): Promise<ServedSummary | undefined> {
    return (await this.#runs.list(this.#user, { prefix: this.#prefix, limit: 1 })).runs[0];
  }

  /** Gives the id of the run that answers the question. If `signal` aborts first, there is none. */
  async ask(question: Question, signal: AbortSignal): Promise<string> {
    const { messageId, message, isRewrite } = question;
    const key = /^[\w-]{1,64}$/.test(messageId) ? messageId : digest(messageId);
    const id = this.#prefix + key;
    let concluded: string | undefined;
    /** Gives the turn that is in the way, or else starts this one. */
    const tryStart = async () => {
      const newest = await this.newest();
      if (newest && this.#keyOf(newest.id) === key) return newest;
      // A rewrite is also how a page repeats a request that never arrived.
      if (isRewrite && key.startsWith(STORED)) throw cannotRewrite();
      const isOpen = newest && !hasEnded(newest) && newest.id !== concluded;
      if (newest && (isRewrite || isOpen) && (await this.#find(id))) {
        if (isRewrite) throw cannotRewrite();
      } else if (isOpen) return newest;
      await this.#start(id, message);
      return undefined;
    };
    for (;;) {
      const turn = await this.#locks.hold(this.#prefix + (this.#user ?? ""), tryStart);
      if (!turn) return id;
      if (this.#keyOf(turn.id) === key) return this.#askAgain(turn.id, question);
      await this.#conclude(turn, signal).catch(async (error) => {
        // A turn that needs a Worker which is gone must not block its chat for good.
        if (error?.code !== "CANNOT_RESUME") throw error;
        await this.#cancel(turn.id);
      });
      concluded = turn.id;
    }
  }

  /** A turn that failed goes on where it stopped, so that no tool runs twice. */
  async #askAgain(id: string, { message, isRewrite }: Question): Promise<string> {
    const run = await this.#runs.get(this.#user, id);
    const isSame = isDeepStrictEqual(messageOf(run), message);
    if (run.status === "completed" && (isRewrite || !isSame)) throw cannotRewrite();
    if (isSame && !(isRewrite && run.status === "cancelled")) {
      if (run.status === "failed" && run.uncertain.length === 0) await this.#resume(id, {});
      return id;
    }
    if ((await this.#cancel(id)).status === "completed") throw cannotRewrite();
    const [first, attempt = 1] = id.split(".");
    return this.#start(`${first}.${Number(attempt) + 1}`, message);
  }

  async #start(id: string, message: Content): Promise<string> {
    const input = { message, thread: this.#thread };
    return (await this.#runs.start(this.#user, { agent: this.#agent, input, id })).id;
  }

  /**
   * Lets the turn before a new one end, so that the thread tells the model what its tools did. To
   * write on is to turn down what waits for approval.
   */
  async #conclude({ id, status }: ServedSummary, signal: AbortSignal): Promise<void> {
    if (status === "failed" && (await this.#hasActed(id))) await this.#resume(id, {});
    for (let denials = 0; ; denials++) {
      const { status, suspended } = await this.#runs.wait(this.#user, id, signal);
      if (status !== "suspended") return;
      if (denials === MAX_DENIALS) return void (await this.#cancel(id));
      await this.#decide(id, suspended, () => false);
    }
  }

  /** Whether a tool has done what the model would have it do again, and the run can go on. */
  async #hasActed(id: string): Promise<boolean> {
    if ((await this.#runs.get(this.#user, id)).uncertain.length > 0) return false;
    const { calls } = await this.#runs.calls(this.#user, id, {});
    return calls.some(
      ({ node, input }) => node.startsWith("INTERACTION.ACT.") && Object(input).call,
    );
  }

  /** Stores the answers to calls that do wait. An answer that comes again changes nothing. */
  async answer({ runId, answers }: Answers): Promise<void> {
    const run = runId.startsWith(this.#prefix) ? await this.#find(runId) : undefined;
    if (!run) throw new HttpError(404, "RUN_NOT_FOUND", "This chat has no such reply");
    const answerTo = (id: string) => answers.get(approvalIdOf(runId, id));
    const waiting = run.suspended.filter(({ id }) => answerTo(id) !== undefined);
    if (run.status === "cancelled") return;
    if (waiting.length > 0) return this.#decide(runId, waiting, (id) => answerTo(id) === true);
    if (!run.decided?.some((id) => answerTo(id) !== undefined))
      throw new HttpError(409, "NOT_WAITING", "No call of this reply waits for that approval");
  }

  async #decide(
    id: string,
    calls: readonly PendingNodeCall[],
    isApproved: (id: string) => boolean,
  ) {
    const approvals = Object.fromEntries(calls.map((call) => [call.id, isApproved(call.id)]));
    await this.#resume(id, { approvals }).catch(async (error) => {
      // Only a tool's call has a result that says no. Without any other, the run cannot go on.
      if (error?.code !== "NODE_REFUSED") throw error;
      await this.#cancel(id);
    });
  }

  async #resume(id: string, request: ResumeRequest): Promise<void> {
    await this.#runs.resume(this.#user, id, request).catch((error) => {
      // Another request was quicker, and the stream shows what came of that.
      if (error?.code !== "ALREADY_DECIDED" && error?.code !== "RUN_BUSY") throw error;
    });
  }

  /** Cancels the newest turn, if it has not ended. */
  async stop(): Promise<void> {
    const newest = await this.newest();
    if (newest && !hasEnded(newest)) await this.#runs.cancel(this.#user, newest.id);
  }

  async #cancel(id: string): Promise<ServedRun> {
    await this.#runs.cancel(this.#user, id);
    return this.#runs.wait(this.#user, id);
  }

  /**
   * The thread, and the question of a turn that is not in it yet. The newest turn's messages have
   * the ids that its stream uses, so that a page which gets both shows it once.
   */
  async history(newest: ServedSummary | undefined): Promise<UiMessage[]> {
    const messages = uiMessagesOf(
      await this.#runs.threads(this.#user, this.#agent).read(this.#thread),
    );
    if (!newest || newest.status === "cancelled") return messages;
    const parts = partsOf(messageOf(await this.#runs.get(this.#user, newest.id)));
    const id = this.#keyOf(newest.id);
    const [question, reply] = messages.slice(-2);
    const isLast = question && reply && isDeepStrictEqual(question.parts, parts);
    if (isLast && (hasEnded(newest) || (await this.#hasSaved(newest.id))))
      [question.id, reply.id] = [id, newest.id];
    else if (!hasEnded(newest)) messages.push({ id, role: "user", parts });
    return messages;
  }

  async #hasSaved(id: string): Promise<boolean> {
    const { calls } = await this.#runs.calls(this.#user, id, {});
    return calls.some(({ node, nodeId }) => node === "MEMORY.WRITE" && nodeId.endsWith(":save"));
  }

  #find(id: string): Promise<ServedRun | undefined> {
    return this.#runs.get(this.#user, id).catch((error) => {
      if (error?.code === "RUN_NOT_FOUND") return undefined;
      throw error;
    });
  }

  #keyOf(runId: string): string {
    return runId.slice(this.#prefix.length).split(".")[0] as string;
  }
}

/** A turn that failed has not: it can be tried again. */
export const hasEnded = ({ status }: ServedSummary) =>
  status === "completed" || status === "cancelled";

const messageOf = ({ input }: ServedRun) => (input as { message?: unknown } | null)?.message;

function cannotRewrite(): HttpError {
  const message = "This turn is in the thread, and cannot be edited or regenerated";
  return new HttpError(409, "TURN_STORED", message);
}
