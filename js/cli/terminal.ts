/** Results go to stdout and all else to stderr, with colour only on a terminal. */

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

export type Style = keyof typeof STYLES;

export class Output {
  /** Why something that was written has been lost, such as a full disk. */
  failure: NodeJS.ErrnoException | undefined;
  readonly #stream: NodeJS.WriteStream;
  #isMidLine = false;
  #hasStatus = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    // Output that fails is no reason to stop a run midway.
    stream.on("error", this.#noteFailure);
  }

  /** A reader such as `head` may leave early, and has then had all that it wants. */
  readonly #noteFailure = (error?: NodeJS.ErrnoException | null) => {
    if (error?.errno !== undefined && error.code !== "EPIPE") this.failure ??= error;
  };

  get isTerminal(): boolean {
    return this.#stream.isTTY === true;
  }

  get canRedraw(): boolean {
    return this.isTerminal && process.env.TERM !== "dumb";
  }

  write(text: string): void {
    if (text === "") return;
    stderr.showStatus("");
    this.#stream.write(text, this.#noteFailure);
    this.#isMidLine = !text.endsWith("\n");
  }

  /** Ends a line that streamed text has left open. */
  endLine(): void {
    if (this.#isMidLine) this.line();
  }

  /** A last line on a terminal, which lasts until the next one or until anything is written. */
  showStatus(text: string): void {
    if (!this.canRedraw || this.#isMidLine || (text === "" && !this.#hasStatus)) return;
    const fitted = text.slice(0, (this.#stream.columns || 80) - 1);
    this.#stream.write(`\r\x1b[K${fitted && this.paint("dim", fitted)}`);
    this.#hasStatus = text !== "";
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }

  /** On one line, unless a person is reading. */
  json(value: unknown): void {
    this.line(JSON.stringify(value, null, this.isTerminal ? 2 : undefined));
  }

  /** A value of a run: a text as it is, and anything else as JSON. */
  value(value: unknown): void {
    const text = typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2);
    this.write(this.isTerminal ? printable(text) : text);
    this.endLine();
  }

  /** `hasColors` knows NO_COLOR and a dumb terminal. */
  paint(style: Style, text: string): string {
    return this.isTerminal && this.#stream.hasColors()
      ? `\x1b[${STYLES[style]}m${text}\x1b[0m`
      : text;
  }

  /** `process.exit` would drop what a pipe has not taken yet. */
  flush(): Promise<unknown> {
    return new Promise((resolve) => this.#stream.write("", resolve));
  }
}

export const stdout = new Output(process.stdout);
export const stderr = new Output(process.stderr);

/** Escapes what would let a model's or a file's text move the cursor, or reorder a line. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Lines of aligned cells. */
export function columns(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  }
  const aligned = (row: readonly string[]) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0));
  return rows.map((row) => aligned(row).join("  ").trimEnd()).join("\n");
}

const PREVIEW_LENGTH = 100;

/** The start of a value's JSON. */
export function preview(value: unknown): string {
  return shortened(JSON.stringify(value ?? null));
}

export function shortened(text: string): string {
  return text.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH)}…` : text;
}

/** `1 call`, `2 calls`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000
    ? `${Math.round(milliseconds)} ms`
    : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** A command line to be pasted into a POSIX shell. */
export function commandLine(...words: readonly string[]): string {
  const quoted = (word: string) =>
    /^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
  return printable(["ditto", ...words].map(quoted).join(" "));
}
