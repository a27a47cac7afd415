/**
 * A run's events as the chunks of one UI message. It is always fed from the run's first event, so
 * the same run gives the same message live, after a reload and on another instance.
 */

import type { PendingNodeCall } from "../../../runtime/checkpoint.js";
import type { Message } from "../../../worker/infer/types.js";
import { HttpError } from "../../errors.js";
import type { ServerEvent } from "../../follower.js";
import type { ServedRun } from "../../runs.js";
import { outcomeOf } from "../answer.js";
import { isSameText, replyIn, type Speaker } from "../speaker.js";
import { failed, resultOfMessage, resultOfOutput, type ToolResult } from "./tool-result.js";
import { nodeIdOf, Trace } from "./trace.js";

type Event<Type> = Extract<ServerEvent, { type: Type }>;

const NO_RESULT = "The turn ended without a result of this call";
const HELD_BACK = "The reply waits for an approval that cannot be given in this chat";

/** An approval's id is unique in the whole chat, as `addToolApprovalResponse` needs. */
export const approvalIdOf = (runId: string, callId: string) => `${runId}/${callId}`;

/** The page has the message up to the point where it answered. */
export interface Continuation {
  /** The ids of the approvals that it has answered, and of all that it shows. */
  readonly answers: ReadonlyMap<string, unknown>;
  readonly shown: ReadonlySet<string>;
  readonly answeredParts: readonly string[];
}

interface ToolPart {
  readonly toolCallId: string;
  /** Its place among the calls of the model's reply, if the speaker asked for it. */
  readonly index?: number;
}

export class Reply {
  readonly #runId: string;
  readonly #speaker: Speaker;
  readonly #continuation: Continuation | undefined;
  readonly #trace = new Trace();
  /** While the events are those that the page has seen. */
  #isMuted = false;
  #frames = "";
  #step = 0;
  #isInStep = false;
  /** The speaker's model call, and what it has said. */
  #callId: string | undefined;
  #text = "";
  #hasSaid = false;
  #isCutOff = false;
  #open: { kind: "text" | "reasoning"; id: string } | undefined;
  #partCount = 0;
  /** Those that have no result yet, by their call's id. */
  readonly #tools = new Map<string, ToolPart>();
  #requestCount = 0;
  /** The parts that the page has answered. It posts again and again until each has a result. */
  readonly #owed: Set<string>;

  constructor(runId: string, speaker: Speaker, continuation?: Continuation) {
    this.#runId = runId;
    this.#speaker = speaker;
    this.#continuation = continuation;
    this.#owed = new Set(continuation?.answeredParts);
    this.#send({ type: "start", messageId: runId });
    this.#isMuted = continuation !== undefined;
  }

  /** The frames that have been made since the last time. */
  take(): string {
    const frames = this.#frames;
    this.#frames = "";
    return frames;
  }

  /**
   * Whether the event begins a step while calls of the last one lack results. A sub-agent and a
   * refused call have no event of their own, so `addResults` must be given that step's request.
   */
  needsRequest(event: ServerEvent): event is Event<"node.started"> {
    if (event.type !== "node.started" || this.#tools.size === 0) return false;
    return (this.#speaker.stepOf(event) ?? 0) > this.#step;
  }

  addResults(messages: readonly Message[]): void {
    const results = messages.slice(-this.#requestCount);
    for (const [callId, { index }] of this.#tools) {
      const message = index === undefined ? undefined : results[index];
      if (message?.role === "tool") this.#settle(callId, resultOfMessage(message));
    }
  }

  add(event: ServerEvent): void {
    this.#trace.add(event);
    if (event.type === "text_delta" || event.type === "reasoning_delta") {
      const kind = event.type === "text_delta" ? "text" : "reasoning";
      if (event.nodeId === this.#callId) this.#say(kind, event.delta);
    } else if (event.type === "node.finished") {
      if (event.nodeId === this.#callId) this.#endCall(event.output);
      else if (this.#tools.has(event.nodeId))
        this.#settle(event.nodeId, resultOfOutput(event.output));
    } else if (event.type === "node.started") this.#begin(event);
    else if (event.type === "node.decided") this.#showDecision(event);
    else if (event.type === "end") this.#end(event.run);
  }

  fail({ message }: { message: string }): void {
    this.#isMuted = false;
    this.#endStep();
    this.#send({ type: "error", errorText: message });
  }

  #begin(event: Event<"node.started">): void {
    const step = this.#speaker.stepOf(event);
    if (step === undefined) return;
    if (step !== this.#step) this.#beginStep();
    else if (this.#hasSaid) this.#resetStep();
    this.#step = step;
    this.#callId = event.nodeId;
  }

  #beginStep(): void {
    this.#endStep();
    this.#send({ type: "start-step" });
    [this.#isInStep, this.#hasSaid, this.#text] = [true, false, ""];
  }

  /** Takes back what the step has said. */
  #resetStep(): void {
    this.#send({ type: "reset-step" });
    [this.#open, this.#hasSaid, this.#text] = [undefined, false, ""];
  }

  #endStep(): void {
    this.#endPart();
    if (this.#isInStep) this.#send({ type: "finish-step" });
    this.#isInStep = false;
  }

  #say(kind: "text" | "reasoning", delta: string): void {
    if (delta === "") return;
    if (this.#open?.kind !== kind) {
      this.#endPart();
      this.#open = { kind, id: String(this.#partCount++) };
      this.#send({ type: `${kind}-start`, id: this.#open.id });
    }
    this.#send({ type: `${kind}-delta`, id: this.#open.id, delta });
    this.#hasSaid = true;
    if (kind === "text") this.#text += delta;
  }

  #endPart(): void {
    if (this.#open) this.#send({ type: `${this.#open.kind}-end`, id: this.#open.id });
    this.#open = undefined;
  }

  #endCall(result: unknown): void {
    const reply = replyIn(result);
    if (!reply) return;
    if (!isSameText(reply.text, this.#text)) {
      this.#resetStep();
      this.#say("text", reply.text);
    }
    this.#endPart();
    this.#isCutOff = reply.isCutOff;
    // The requests of a SAMPLE node are data for the nodes after it.
    const [leaf, step] = (this.#callId as string).split(":");
    const requests = step ? reply.requests : [];
    const counts = new Map<string, number>();
    this.#requestCount = requests.length;
    for (const [index, { name, arguments: input }] of requests.entries()) {
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      const callId = `${leaf}:${this.#step}:${name}${count > 1 ? `.${count}` : ""}`;
      this.#showTool(callId, name, input, index);
    }
  }

  /** A model's own ids may repeat, so a part has the id of its call. */
  #showTool(callId: string, toolName: string, input: unknown, index?: number, id = callId) {
    const part = { toolCallId: `${this.#runId}/${id}`, ...(index !== undefined && { index }) };
    this.#tools.set(callId, part);
    const { toolCallId } = part;
    // Without `providerExecuted` the page would take the tool for one that it must run.
    this.#send({
      type: "tool-input-available",
      toolCallId,
      toolName,
      input,
      providerExecuted: true,
    });
    return part;
  }

  #settle(callId: string, { state, ...result }: ToolResult): void {
    const part = this.#tools.get(callId);
    if (!part) return;
    this.#tools.delete(callId);
    if (!this.#isMuted) this.#owed.delete(part.toolCallId);
    this.#send({ type: `tool-${state}`, toolCallId: part.toolCallId, ...result });
  }

  /** A tool's call that the speaker did not ask for is shown only because it waits. */
  #ask(callId: string, { id, input }: PendingNodeCall): void {
    const approvalId = approvalIdOf(this.#runId, id);
    const wasMuted = this.#isMuted;
    this.#isMuted ||= this.#continuation?.shown.has(approvalId) ?? false;
    const { call } = input as { call: { name: string; arguments: unknown } };
    const { toolCallId } =
      this.#tools.get(callId) ?? this.#showTool(callId, call.name, call.arguments, undefined, id);
    this.#send({ type: "tool-approval-request", approvalId, toolCallId });
    this.#isMuted = wasMuted;
  }

  #showDecision(event: Event<"node.decided">): void {
    const { nodeId, decision } = event;
    const approvalId = approvalIdOf(this.#runId, event.id);
    if (this.#continuation?.answers.has(approvalId)) this.#isMuted = false;
    if (!this.#tools.has(nodeId) && !this.#trace.asks(event.id)) return;
    const result = decision === "output" ? resultOfOutput(event.output) : undefined;
    const approved = result?.state !== "output-denied";
    if (decision === "approve" || !approved || this.#continuation?.shown.has(approvalId)) {
      this.#ask(nodeId, event);
      this.#send({ type: "tool-approval-response", approvalId, approved });
    }
    if (result) this.#settle(nodeId, result);
  }

  #end(run: ServedRun): void {
    this.#isMuted = false;
    const waits = run.status === "suspended" && run.uncertain.length === 0;
    const asking = waits ? run.suspended.filter(({ id }) => this.#trace.asks(id)) : [];
    const asks = asking.length > 0;
    if (asks) this.#askAll(asking);
    for (const { toolCallId } of this.#tools.values()) this.#owed.delete(toolCallId);
    for (const toolCallId of this.#owed)
      this.#send({ type: "tool-output-error", toolCallId, errorText: NO_RESULT });
    if (asks) {
      this.#finish(run, "tool-calls");
      return;
    }
    for (const callId of this.#tools.keys()) this.#settle(callId, failed(NO_RESULT));
    const answer = outcomeOf(run);
    if (run.status === "cancelled") {
      this.#endStep();
      this.#send({ type: "abort" });
    } else if (answer instanceof HttpError) {
      this.fail(waits ? { message: HELD_BACK } : answer);
    } else {
      if (!isSameText(answer.text, this.#text)) {
        this.#beginStep();
        this.#say("text", answer.text);
      }
      this.#finish(run, this.#isCutOff || answer.isCutOff ? "length" : "stop");
    }
  }

  #finish({ usage, cost }: ServedRun, finishReason: string): void {
    this.#endStep();
    this.#send({ type: "finish", finishReason, messageMetadata: { usage, cost } });
  }

  #askAll(suspended: readonly PendingNodeCall[]): void {
    const unasked = new Map(this.#tools);
    for (const call of suspended) {
      const callId = nodeIdOf(call.id);
      unasked.delete(callId);
      this.#ask(callId, call);
    }
    // `useChat` sends the answers only if each other call has a result. A sub-agent has none
    // while its own tool waits, so this one stands in until it has.
    for (const { toolCallId } of unasked.values())
      this.#send({ type: "tool-output-available", toolCallId, output: "Waiting for approval" });
  }

  #send(chunk: object): void {
    if (!this.#isMuted) this.#frames += `data: ${JSON.stringify(chunk)}\n\n`;
  }
}
