/** What a stopped run waits for, answered by options or at the terminal. */

import { createInterface } from "node:readline/promises";
import type { ResumeOptions, Run } from "../../backends/index.js";
import type { NodeApproval, PendingNodeCall } from "../../index.js";
import { denial } from "../../internal/index.js";
import type { Given } from "../command.js";
import { UsageError } from "../failure.js";
import { parseAssignments } from "../files.js";
import { showProblems } from "../problems.js";
import { commandLine, printable, stderr } from "../terminal.js";
import { exactly, toolCallOf } from "./tool-call.js";

export const DECISION_OPTIONS = {
  approve: { value: "NODE", multiple: true, help: "Make a call that waits for approval" },
  deny: { value: "NODE", multiple: true, help: "Answer it with APPROVAL_DENIED instead" },
  retry: { value: "NODE", multiple: true, help: "Repeat a call whose outcome is unknown" },
  output: { value: "NODE=JSON", multiple: true, help: "Take this as a waiting call's output" },
} as const;

export type Answers = Omit<Given<typeof DECISION_OPTIONS>, "json">;

export interface Decisions {
  readonly approvals: Record<string, NodeApproval>;
  readonly resolutions: Record<string, NonNullable<ResumeOptions["resolutions"]>[string]>;
}

/** Gives `undefined` for a question that was not answered. */
export type Ask = (question: string) => Promise<boolean | undefined>;

/**
 * Throws unless each answer is to a call that waits for one of its kind. One that comes late is left
 * out with a warning, provided that another does not.
 */
export function decisionsOf(run: Run, given: Answers): Decisions {
  const answers = withoutLateOnes(run, given);
  const decisions: Decisions = { approvals: {}, resolutions: {} };
  const answered = new Set<string>();
  const find = (option: string, id: string, calls: readonly PendingNodeCall[]) => {
    const call = calls.find((call) => call.id === id);
    if (answered.has(id)) throw new UsageError(`${id} is answered twice`);
    answered.add(id);
    if (call) return call;
    const hint = calls.length > 0 ? `these do: ${calls.map(({ id }) => id).join(", ")}` : undefined;
    throw new UsageError(`${id} does not wait for --${option}`, hint);
  };
  const { approvals, resolutions } = decisions;
  const { suspended, uncertain } = run;
  for (const id of answers.approve ?? []) approvals[find("approve", id, suspended).id] = true;
  for (const id of answers.deny ?? []) approvals[id] = denial(find("deny", id, suspended));
  for (const id of answers.retry ?? [])
    resolutions[find("retry", id, uncertain).id] = { retry: true };
  for (const [id, output] of parseAssignments("output", answers.output)) {
    const call = find("output", id, [...suspended, ...uncertain]);
    (suspended.includes(call) ? approvals : resolutions)[id] = { output };
  }
  return decisions;
}

function withoutLateOnes(run: Run, given: Answers): Answers {
  const late: string[] = [];
  const timely = (words: readonly string[] = []) =>
    words.filter((word) => {
      const [id = word] = word.split("=", 1);
      return !run.decided?.includes(id) || !late.push(id);
    });
  const [approve, deny] = [timely(given.approve), timely(given.deny)];
  const answers = { approve, deny, retry: timely(given.retry), output: timely(given.output) };
  if (late.length === 0) return answers;
  const message = `${late.join(", ")} had been decided already, and stays as it was`;
  const hint = `to see what waits now: ${commandLine("runs", run.id)}`;
  if (Object.values(answers).flat().length === 0) throw new UsageError(message, hint);
  showProblems(stderr, [{ severity: "warning", code: "ALREADY_DECIDED", message }]);
  return answers;
}

/** Asks at the terminal about each call that waits, once. */
export class Questions {
  readonly #asked = new Set<string>();
  #ask: Ask | undefined;

  constructor(ask: Ask | undefined) {
    this.#ask = ask;
  }

  /** Adds the answers to `decisions`. */
  async ask(
    run: Run,
    decisions: Decisions = { approvals: {}, resolutions: {} },
  ): Promise<Decisions> {
    const { approvals, resolutions } = decisions;
    for (const call of run.uncertain.filter(({ id }) => !Object.hasOwn(resolutions, id))) {
      if (await this.#answer(call, `${uncertainty(run, call)}\nRun it again?`))
        resolutions[call.id] = { retry: true };
    }
    for (const call of run.suspended.filter(({ id }) => !Object.hasOwn(approvals, id))) {
      const isApproved = await this.#answer(call, `${request(call)}\nApprove?`);
      if (isApproved !== undefined) approvals[call.id] = isApproved || denial(call);
    }
    return decisions;
  }

  async #answer({ id }: PendingNodeCall, question: string): Promise<boolean | undefined> {
    if (this.#asked.has(id)) return undefined;
    this.#asked.add(id);
    const answer = await this.#ask?.(question);
    // Whoever leaves one question unanswered has left.
    if (answer === undefined) this.#ask = undefined;
    return answer;
  }
}

export function uncertainty({ status }: Run, call: PendingNodeCall): string {
  const name = toolCallOf(call)?.name ?? call.node;
  const fate = status === "failed" ? "did not succeed" : "did not finish";
  return printable(`${call.id} (${name}) ${fate}, but may have taken effect.`);
}

/** Never cut short: what is approved is all that is shown. */
export function request(call: PendingNodeCall): string {
  const { name, arguments: given } = toolCallOf(call) ?? { name: call.node, arguments: call.input };
  return printable(`${call.id} wants to call ${name} with ${exactly(given)}`);
}

export const isYes = (answer: string) => /^y(es)?$/i.test(answer.trim());

/** Nothing if there is no terminal to ask at. Ctrl-D and Ctrl-C leave a question unanswered. */
export function terminalAsker(signal: AbortSignal): Ask | undefined {
  if (!process.stdin.isTTY || !stderr.isTerminal) return undefined;
  return async (question) => {
    stderr.showStatus("");
    // The terminal keeps editing the line itself, and turning Ctrl-C into a signal.
    const lines = createInterface({ input: process.stdin, terminal: false, signal });
    process.stderr.write(`${question} [y/N] `);
    const { value, done } = await lines[Symbol.asyncIterator]().next();
    lines.close();
    if (done) stderr.line();
    return done ? undefined : isYes(value);
  };
}
