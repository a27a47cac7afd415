/** Ends a command with the processes that it has started. */

import { builtin } from "../../builtins.js";

/**
 * A process group would be simpler, but would take the command out of reach of the terminal's
 * Ctrl-C. Only Linux lists a process's children, so elsewhere this ends the command alone.
 */
export function killTree(root: number): void {
  const tree = [root];
  for (const pid of process.platform === "linux" ? tree : []) {
    // Stopped, it starts no further child and reaps none.
    if (send(pid, "SIGSTOP")) tree.push(...childrenOf(pid));
  }
  for (const pid of tree.reverse()) send(pid, "SIGKILL");
}

function send(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    // It has ended, or belongs to another user.
    return false;
  }
}

function childrenOf(pid: number): number[] {
  const { readdirSync, readFileSync } = builtin("node:fs");
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap(
        (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
      )
      .map(Number);
  } catch {
    // It has ended, or there is no /proc.
    return [];
  }
}
