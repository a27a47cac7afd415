/** What a page's request does to its chat: which run answers it, and what becomes of the one before. */

import { isDeepStrictEqual } from "node:util";
import { denial } from "../../../internal/index.js";
import type { NodeApproval, PendingNodeCall } from "../../../runtime/checkpoint.js";
import { HttpError } from "../../errors.js";
import type { ServedRun } from "../../runs.js";
import { STORED } from "./history.js";
import type { Locks } from "./locks.js";
import { approvalIdOf } from "./reply.js";
import type { Answers, Question } from "./request.js";
import { rewind } from "./rewind.js";
import { type ChatRuns, hasEnded, keyOfMessage, messageOf } from "./runs.js";

/** How often a model may ask again for what a new message has turned down. */
const MAX_DENIALS = 3;

export class Turns {
  readonly #chat: ChatRuns;
  readonly #locks: Locks;

  constructor(chat: ChatRuns, locks: Locks) {
    this.#chat = chat;
    this.#locks = locks;
  }

  /** Gives the id of the run that answers the question. If `signal` aborts first, there is none. */
  async ask(question: Question, signal: AbortSignal): Promise<string> {
    const key = keyOfMessage(question.messageId);
    for (let concluded: string | undefined; ; ) {
      const turn = await this.#locks.hold(this.#chat.name, () =>
        this.#tryStart(key, question, concluded),
      );
      if (typeof turn === "string") return turn;
      if (this.#chat.keyOf(turn.id) === key) return this.#askAgain(turn.id, question, signal);
      await this.#conclude(turn.id, signal).catch(async (error) => {
        // A turn that needs a Worker which is gone must not block its chat for good.
        if (error?.code !== "CANNOT_RESUME") throw error;
        await this.#cancel(turn.id);
      });
      concluded = turn.id;
    }
  }

  /** Gives the id of the run that it started, or else the turn that is in the way. */
  async #tryStart(key: string, { message, isRewrite }: Question, concluded: string | undefined) {
    const chat = this.#chat;
    const newest = await chat.newest();
    const isOpen = newest && !hasEnded(newest) && newest.id !== concluded;
    if (newest && chat.keyOf(newest.id) === key && (isOpen || !isRewrite)) return newest;
    const earlier = isRewrite || isOpen ? await chat.newestOf(key) : undefined;
    // A request that merely comes again has its run, and is no reason to end a later one.
    if (isOpen && (isRewrite || !earlier)) return newest;
    // A rewrite is also how a page repeats a request that never arrived.
    if (isRewrite && (earlier || key.startsWith(STORED))) await rewind(chat, key);
    return chat.start(key, message, isRewrite ? earlier : undefined);
  }

  /** A turn that failed goes on where it stopped, so that no tool runs twice. */
  async #askAgain(id: string, question: Question, signal: AbortSignal): Promise<string> {
    const run = await this.#chat.get(id);
    if (isDeepStrictEqual(messageOf(run), question.message)) {
      if (run.status === "failed" && run.uncertain.length === 0) await this.#chat.resume(id);
      return id;
    }
    // A client that gives all messages one id must not lose a turn with each.
    if ((await this.#cancel(id)).status === "completed" && !question.isRewrite)
      throw new HttpError(409, "RUN_EXISTS", "Another message of this chat has that id");
    return this.ask({ ...question, isRewrite: true }, signal);
  }

  /** Lets the turn before a new one stop. To write on is to turn down what waits for approval. */
  async #conclude(id: string, signal: AbortSignal): Promise<void> {
    for (let denials = 0; ; denials++) {
      const { status, suspended } = await this.#chat.wait(id, signal);
      if (status !== "suspended") return;
      if (denials === MAX_DENIALS) return void (await this.#cancel(id));
      await this.#decide(id, suspended, () => false);
    }
  }

  /** Stores the answers to calls that do wait. An answer that comes again changes nothing. */
  async answer({ runId, answers }: Answers): Promise<void> {
    const run = await this.#chat.find(runId);
    if (!run) throw new HttpError(404, "RUN_NOT_FOUND", "This chat has no such reply");
    if (run.status === "cancelled") return;
    const trace = await this.#chat.traceOf(runId);
    const answerTo = (id: string) => answers.get(approvalIdOf(runId, id));
    const waiting = run.suspended.filter(({ id }) => trace.asks(id) && answerTo(id) !== undefined);
    const approvalOf = (call: PendingNodeCall) => {
      const answer = answerTo(call.id);
      return answer?.isApproved || denial(call, answer?.reason);
    };
    if (waiting.length > 0) return this.#decide(runId, waiting, approvalOf);
    if (!run.decided?.some((id) => answerTo(id) !== undefined))
      throw new HttpError(409, "NOT_WAITING", "No call of this reply waits for that approval");
  }

  async #decide(
    id: string,
    calls: readonly PendingNodeCall[],
    approvalOf: (call: PendingNodeCall) => NodeApproval,
  ) {
    const approvals = Object.fromEntries(calls.map((call) => [call.id, approvalOf(call)]));
    await this.#chat.resume(id, { approvals }).catch(async (error) => {
      // Only a tool's call has a result that says no. Without any other, the run cannot go on.
      if (error?.code !== "NODE_REFUSED") throw error;
      await this.#cancel(id);
    });
  }

  async #cancel(id: string): Promise<ServedRun> {
    await this.#chat.cancel(id);
    return this.#chat.wait(id);
  }
}
