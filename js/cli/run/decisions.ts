/** What a stopped run waits for, answered by options or at the terminal. */

import { createInterface } from "node:readline/promises";
import type { ResumeOptions, Run } from "../../backends/index.js";
import type { NodeApproval, PendingNodeCall } from "../../index.js";
import type { Given } from "../command.js";
import { UsageError } from "../failure.js";
import { parseAssignments } from "../files.js";
import { printable, stderr } from "../terminal.js";
import { denial, toolCallOf } from "./gate.js";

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

/** Throws unless each answer is to a call that waits for one of its kind. */
export function decisionsOf(run: Run, answers: Answers): Decisions {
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

/** Asks about each call that `decisions` leave open, and tells whether all are decided now. */
export async function complete(run: Run, decisions: Decisions, ask?: Ask): Promise<boolean> {
  const { approvals, resolutions } = decisions;
  for (const call of run.uncertain.filter(({ id }) => !Object.hasOwn(resolutions, id))) {
    if (!(await ask?.(`${uncertainty(run, call)}\nRun it again?`))) return false;
    resolutions[call.id] = { retry: true };
  }
  for (const call of run.suspended.filter(({ id }) => !Object.hasOwn(approvals, id))) {
    const isApproved = await ask?.(`${request(call)}\nApprove?`);
    if (isApproved === undefined) return false;
    approvals[call.id] = isApproved || denial(call);
  }
  return true;
}

export function uncertainty({ status }: Run, call: PendingNodeCall): string {
  const name = toolCallOf(call)?.name ?? call.node;
  const fate = status === "failed" ? "did not succeed" : "did not finish";
  return printable(`${call.id} (${name}) ${fate}, but may have taken effect.`);
}

/** Never cut short: what is approved is all that is shown. */
export function request(call: PendingNodeCall): string {
  const { name, arguments: given } = toolCallOf(call) ?? { name: call.node, arguments: call.input };
  return printable(`${call.id} wants to call ${name} with ${JSON.stringify(given, null, 2)}`);
}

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
    return done ? undefined : /^y(es)?$/i.test(value.trim());
  };
}
