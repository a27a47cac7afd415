/** One turn as a reader follows it: the reply on stdout, and a line on stderr for each tool's call and result. */

import type { AgentEvent, Infer } from "../../index.js";
import { answerIn } from "../../internal/index.js";
import { type CallPlace, isReply, placeOf } from "../call-id.js";
import { failureIn, messageOf } from "../failure.js";
import { toolCallOf } from "../run/tool-call.js";
import { preview, printable, type Style, shortened, stderr, stdout } from "../terminal.js";

type NodeEvent = Extract<AgentEvent, { nodeId: string }>;

export class Transcript {
  readonly #showsTools: boolean;
  /** By the id of their calls. */
  readonly #tools = new Map<string, string>();
  /** The model call that wrote last, and what it wrote. */
  #speaker: string | undefined;
  #text = "";

  constructor(showsTools: boolean) {
    this.#showsTools = showsTools;
  }

  show(event: AgentEvent): void {
    if (!("nodeId" in event)) return;
    const place = placeOf(event.nodeId);
    if (isReply(place)) this.#showModel(event, place);
    else this.#showTool(event, place);
  }

  /** Prints the run's result, or a delivery, unless that is the reply which has just been written. */
  showValue(value: unknown): void {
    const reply = answerIn(value)?.text ?? value;
    this.end();
    if (reply === this.#text) return;
    this.#text = typeof reply === "string" ? reply : JSON.stringify(reply ?? null, null, 2);
    stdout.write(printable(this.#text));
    this.end();
  }

  /** Leaves the cursor at the start of an empty line. */
  end(): void {
    this.#speaker = undefined;
    stdout.endLine();
    stderr.showStatus("");
  }

  #showModel(event: NodeEvent, place: CallPlace): void {
    if (event.type === "node.started") {
      this.end();
      if (this.#showsTools) stderr.showStatus("thinking");
    } else if (event.type === "text_delta") {
      // A sub-agent writes to the agent that called it.
      if (place.callers.length === 0) this.#write(event.nodeId, event.delta);
    } else if (event.type === "node.finished" || event.type === "node.failed") {
      const failure = failureOf(event);
      const { output } = (event.output ?? {}) as { output?: Infer.SampleOutput };
      // A reply that broke off must not pass for the start of the next attempt's.
      if (failure !== undefined && this.#speaker === event.nodeId)
        this.#line("yellow", place, `(cut off: ${shortened(failure)})`);
      else if (output?.finishReason === "length")
        this.#line("yellow", place, "(cut off: the model ran out of tokens)");
      for (const { name, arguments: given } of output?.actionRequests ?? [])
        this.#line("cyan", place, `→ ${name} ${preview(given)}`);
    }
  }

  #showTool(event: NodeEvent, place: CallPlace): void {
    if (event.type === "node.started") {
      const call = toolCallOf(event);
      if (!call) return;
      const name = place.tool ?? call.name;
      // A model's call was shown when the model asked for it.
      if (place.tool === undefined && !this.#tools.has(event.nodeId))
        this.#line("cyan", place, `→ ${name} ${preview(call.arguments)}`);
      this.#tools.set(event.nodeId, name);
      if (this.#showsTools) stderr.showStatus(printable(`running ${name}`));
    } else if (event.type === "node.finished" || event.type === "node.failed") {
      const [name, failure] = [this.#tools.get(event.nodeId), failureOf(event)];
      if (name === undefined) return;
      this.#tools.delete(event.nodeId);
      if (failure === undefined) this.#line("dim", place, `← ${name} ${preview(valueIn(event))}`);
      else this.#line("red", place, `← ${name} failed: ${shortened(failure)}`);
    }
  }

  #write(speaker: string, delta: string): void {
    if (speaker !== this.#speaker) {
      this.end();
      [this.#speaker, this.#text] = [speaker, ""];
    }
    this.#text += delta;
    stdout.write(printable(delta));
  }

  /** Always one line, so that a tool's text cannot pose as a question or a reply. */
  #line(style: Style, { callers }: CallPlace, text: string): void {
    this.end();
    const indented = "  ".repeat(callers.length) + printable(text).replaceAll(/\r?\n/g, " ");
    if (this.#showsTools) stderr.line(stderr.paint(style, indented));
  }
}

type Ended = Extract<NodeEvent, { type: "node.finished" | "node.failed" }>;

function failureOf(event: Ended): string | undefined {
  return failureIn(event.output) ?? ("error" in event ? messageOf(event.error) : undefined);
}

/** What a tool gave. An MCP call's result is wrapped. */
function valueIn({ output }: Ended): unknown {
  type Result = { result?: Result; content?: unknown; structuredContent?: unknown };
  const result = (output as Result | null)?.result ?? (output as Result | null);
  return result?.structuredContent ?? result?.content;
}
