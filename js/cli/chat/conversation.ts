/** The turns of `ditto chat`. Each is a stored run whose input is `{ message, thread }`. */

import type { ConfiguredAgent, InteractionOutputInput } from "../../index.js";
import { answerIn } from "../../internal/index.js";
import { Exit } from "../failure.js";
import { stdinLines } from "../files.js";
import { showProblems } from "../problems.js";
import { drive, jsonOf, type Outcome, type Setting } from "../run/drive.js";
import { Interruption } from "../run/interrupt.js";
import { nextSteps } from "../run/outcome.js";
import { newId } from "../store.js";
import { stderr, stdout } from "../terminal.js";
import { Keyboard } from "./keyboard.js";
import { Transcript } from "./transcript.js";

export interface Chat extends Setting {
  readonly thread: string;
  /** What each run is created with. */
  readonly runOptions: { readonly user?: string; readonly metadata: unknown };
  /** The words that lead another command to the same store. */
  readonly storeWords: readonly string[];
  /** Ends the whole chat. */
  readonly signal: AbortSignal;
  readonly json: boolean;
  readonly quiet: boolean;
}

/** How long a stopped turn may take before we say why it has not ended. */
const PATIENCE_MS = 300;

export async function converse(agent: ConfiguredAgent, chat: Chat): Promise<Exit> {
  const { thread, signal, json } = chat;
  const keyboard = process.stdin.isTTY && stderr.isTerminal && !json ? new Keyboard() : undefined;
  const turns: unknown[] = [];
  let exit = Exit.Done;
  try {
    if (keyboard) stderr.line(stderr.paint("dim", "Ctrl-C stops a reply, and Ctrl-D leaves."));
    for await (const line of keyboard?.messages(signal) ?? stdinLines(signal)) {
      if (line.trim() === "") continue;
      const deliveries: InteractionOutputInput[] = [];
      const outcome = await takeTurn(agent, chat, line, keyboard, deliveries);
      if (json) turns.push(jsonOf(outcome, deliveries));
      // A person has seen how each turn went, and a script has only the exit code.
      if (keyboard) stderr.line();
      else if (outcome.exit !== Exit.Done) exit = outcome.exit;
      // The later lines were written for a conversation in which this turn has ended.
      if (exit === Exit.Waiting || signal.aborted) break;
    }
  } finally {
    keyboard?.close();
  }
  if (json) stdout.json({ thread, turns });
  else if (exit === Exit.Waiting) stderr.line("Nobody can be asked, so no later line was sent.");
  return signal.reason instanceof Interruption ? signal.reason.exit : exit;
}

async function takeTurn(
  agent: ConfiguredAgent,
  chat: Chat,
  message: string,
  keyboard: Keyboard | undefined,
  deliveries: InteractionOutputInput[],
): Promise<Outcome> {
  const { store, project, thread, json } = chat;
  const transcript = json ? undefined : new Transcript(!chat.quiet);
  project.workers.onDelivery = (delivery) =>
    transcript ? transcript.showValue(delivery.message.content) : deliveries.push(delivery);

  const turn = new AbortController();
  const signal = AbortSignal.any([chat.signal, turn.signal]);
  let notice: NodeJS.Timeout | undefined;
  if (keyboard) {
    keyboard.onInterrupt = () => {
      // The store has all that was confirmed, so leaving at once loses nothing more.
      if (signal.aborted && !notice) process.exit(Exit.Interrupted);
      turn.abort(new Interruption(Exit.Interrupted));
      notice ??= setTimeout(() => {
        notice = undefined;
        transcript?.end();
        stderr.line("Waiting for a running call. Press Ctrl-C again to leave the chat.");
      }, PATIENCE_MS);
    };
  }

  const from = await store.create(
    agent,
    { message, thread },
    { id: newId({}), ...chat.runOptions },
  );
  const outcome = await drive(agent, from, chat, {
    signal,
    ask:
      keyboard &&
      ((question) => {
        transcript?.end();
        return keyboard.ask(question, signal);
      }),
    show: (event) => transcript?.show(event),
  }).finally(() => clearTimeout(notice));
  if (transcript) conclude(outcome, transcript, chat);
  return outcome;
}

function conclude({ run, errors }: Outcome, transcript: Transcript, chat: Chat): void {
  if (run.status === "completed" && !answerIn(run.result)?.error) transcript.showValue(run.result);
  transcript.end();
  showProblems(stderr, errors);
  if (run.status === "completed") return;
  const fate = run.status === "failed" ? "failed" : "has not finished";
  stderr.line(stderr.paint("yellow", `This turn ${fate}.`));
  for (const step of nextSteps(run, chat.storeWords)) stderr.line(step);
}
