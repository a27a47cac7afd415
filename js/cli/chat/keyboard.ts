/** The person at a terminal: their messages, their answers and their Ctrl-C. */

import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import { isYes } from "../run/decisions.js";
import { printable, stderr } from "../terminal.js";

const PROMPT = "> ";

/**
 * It reads keys all through the chat. Ctrl-C is therefore no signal, which would also end the MCP
 * servers, and what is typed before a question is never taken for its answer.
 */
export class Keyboard {
  /** Told of Ctrl-C, except while a message is being written. */
  onInterrupt: () => void = () => {};
  readonly #editor: Interface;
  /** Entered, and not yet taken. */
  #lines: string[] = [];
  #awaited: "message" | "answer" | undefined;
  #isClosed = false;
  #wake: () => void = () => {};

  constructor() {
    // An echo of what is typed ahead would write over the reply.
    const echo = new Writable({
      write: (chunk, _encoding, done) => {
        if (this.#awaited) process.stderr.write(chunk);
        done();
      },
    });
    Object.defineProperty(echo, "columns", { get: () => process.stderr.columns || undefined });
    this.#editor = createInterface({ input: process.stdin, output: echo, terminal: true })
      .on("line", (line) => {
        this.#lines.push(line);
        this.#wake();
      })
      .on("close", () => {
        this.#isClosed = true;
        this.#wake();
      })
      .on("SIGINT", () => this.#interrupt())
      // After Ctrl-Z and `fg`, readline leaves its input paused.
      .on("SIGCONT", () => this.#editor.resume());
  }

  /** Lines that come together, as a paste does, are one message. Ends with Ctrl-D or `signal`. */
  async *messages(signal: AbortSignal): AsyncGenerator<string> {
    while (!signal.aborted && !(this.#isClosed && this.#lines.length === 0)) {
      for (const line of this.#lines) stderr.line(PROMPT + printable(line));
      const isComplete = () => this.#lines.length > 0 && this.#editor.line === "";
      await this.#read("message", PROMPT, isComplete, signal);
      if (!signal.aborted) yield this.#lines.splice(0).join("\n");
    }
  }

  /** An `Ask`. Ctrl-D and `signal` leave the question unanswered. */
  async ask(question: string, signal: AbortSignal): Promise<boolean | undefined> {
    if (this.#isClosed || signal.aborted) return undefined;
    const [ahead, begun] = [this.#lines.splice(0), this.#takeLine()];
    const start = question.lastIndexOf("\n") + 1;
    stderr.write(question.slice(0, start));
    await this.#read(
      "answer",
      `${question.slice(start)} [y/N] `,
      () => this.#lines.length > 0,
      signal,
    );
    const [answer, ...later] = this.#lines;
    this.#lines = [...ahead, ...later];
    if (!this.#isClosed) this.#editor.write(begun);
    return answer === undefined ? undefined : isYes(answer);
  }

  close(): void {
    this.#editor.close();
  }

  async #read(
    what: "message" | "answer",
    prompt: string,
    isComplete: () => boolean,
    signal: AbortSignal,
  ): Promise<void> {
    if (this.#isClosed || isComplete()) return;
    const wake = () => this.#wake();
    signal.addEventListener("abort", wake);
    stderr.showStatus("");
    this.#awaited = what;
    this.#editor.setPrompt(prompt);
    this.#editor.prompt(true);
    while (!isComplete() && !this.#isClosed && !signal.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.#awaited = undefined;
    signal.removeEventListener("abort", wake);
    if (!isComplete()) stderr.line();
  }

  #interrupt(): void {
    const wasEmpty = this.#takeLine() === "" && this.#lines.length === 0;
    this.#lines = [];
    if (this.#awaited !== "message") this.onInterrupt();
    else if (wasEmpty) {
      stderr.line("\nPress Ctrl-D to leave.");
      this.#editor.prompt();
    }
  }

  /** Empties the line that is being written. */
  #takeLine(): string {
    const { line } = this.#editor;
    Object.assign(this.#editor, { line: "", cursor: 0 });
    if (this.#awaited) this.#editor.prompt();
    return line;
  }
}
