/** Ctrl-C and SIGTERM. The first stops the run in good order, and a second does not wait. */

import { Exit } from "../failure.js";
import { stderr } from "../terminal.js";

export class Interruption extends Error {
  override readonly name = "AbortError";
  readonly exit: Exit;

  constructor(exit: Exit) {
    super("interrupted");
    this.exit = exit;
  }
}

/** Aborts with an `Interruption`. */
export function interruptSignal(isQuiet: boolean): AbortSignal {
  const controller = new AbortController();
  const stop = (exit: Exit) => {
    // The store has all that was confirmed, so leaving at once loses nothing more.
    if (controller.signal.aborted) process.exit(exit);
    controller.abort(new Interruption(exit));
    if (isQuiet) return;
    stderr.endLine();
    stderr.line("Stopping. Press Ctrl-C again not to wait for running calls.");
  };
  process.on("SIGINT", () => stop(Exit.Interrupted)).on("SIGTERM", () => stop(Exit.Terminated));
  return controller.signal;
}
