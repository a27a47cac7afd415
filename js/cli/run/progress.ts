/** A run's events on stderr: a line for each Node, and a model's text as it is written. */

import { type AgentEvent, AgentValidationError } from "../../index.js";
import { failureIn, messageOf } from "../failure.js";
import { duration, printable, type Style, stderr } from "../terminal.js";
import { toolCallOf } from "./tool-call.js";

type NodeEvent = Extract<AgentEvent, { nodeId: string }>;

export class Progress {
  /** What the model that spoke last has said. */
  lastText = "";
  readonly #running = new Map<string, { label: string; startedAt: number }>();
  /** Whose text is being written, since models may speak at once. */
  #speaker: string | undefined;

  show(event: AgentEvent): void {
    if (!("nodeId" in event)) return;
    if (!("delta" in event)) this.#showNode(event);
    else if (event.type !== "action_delta") this.#showText(event);
  }

  #showText({ type, nodeId, branch, delta }: Extract<NodeEvent, { delta: string }>): void {
    const name = branch === undefined ? nodeId : `${nodeId}.${branch}`;
    const speaker = type === "reasoning_delta" ? `${name} (reasoning)` : name;
    if (speaker !== this.#speaker) {
      stderr.endLine();
      stderr.write(stderr.paint("cyan", `${speaker}:`).concat(" "));
      [this.#speaker, this.lastText] = [speaker, ""];
    }
    this.lastText += delta;
    stderr.write(printable(delta));
  }

  #showNode(event: Exclude<NodeEvent, { delta: string }>): void {
    const { nodeId } = event;
    if (event.type === "node.started") {
      const attempt = event.attempt > 1 ? `, attempt ${event.attempt}` : "";
      const label = `${nodeId} (${toolCallOf(event)?.name ?? event.node}${attempt})`;
      this.#running.set(nodeId, { label, startedAt: performance.now() });
      if (!stderr.canRedraw) this.#line("dim", "started", label);
    } else if (event.type === "node.skipped") this.#line("dim", "skipped", nodeId);
    else if (event.type === "node.suspended") {
      this.#line("yellow", "waits", this.#running.get(nodeId)?.label ?? nodeId);
      this.#running.delete(nodeId);
    } else {
      const started = this.#running.get(nodeId);
      const label = started
        ? `${started.label} ${duration(performance.now() - started.startedAt)}`
        : nodeId;
      const thrown = event.type === "node.failed" ? causeOf(event.error) : undefined;
      const failure = failureIn(event.output) ?? thrown;
      this.#running.delete(nodeId);
      if (failure === undefined) this.#line("green", "done", label);
      else this.#line("red", "failed", `${label}: ${failure}`);
    }
    const [first] = this.#running.values();
    const others = this.#running.size > 1 ? ` and ${this.#running.size - 1} more` : "";
    stderr.showStatus(first ? printable(`running ${first.label}${others}`) : "");
  }

  #line(style: Style, word: string, text: string): void {
    this.#speaker = undefined;
    stderr.endLine();
    stderr.line(`${stderr.paint(style, word.padEnd(7))} ${printable(text)}`);
  }
}

/** Without the JSON Pointer of an error in the definition, which is shown at its line afterwards. */
function causeOf(error: unknown): string {
  return error instanceof AgentValidationError ? error.diagnostic.message : messageOf(error);
}
