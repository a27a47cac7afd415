/** Ends a command with the processes that it has started. */

import { builtin } from "../../builtins.js";

/**
 * A process group would be simpler, but would take the command out of reach of the terminal's
 * Ctrl-C. Windows cannot stop a process to list its children, so there this ends the command alone.
 */
export function killTree(root: number): void {
  const tree = [root];
  for (const pid of process.platform === "win32" ? [] : tree) {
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
  return process.platform === "linux" ? childrenInProc(pid) : childrenByPgrep(pid);
}

function childrenByPgrep(pid: number): number[] {
  const { spawnSync } = builtin("node:child_process");
  const { stdout } = spawnSync("/usr/bin/pgrep", ["-P", `${pid}`], { encoding: "utf8" });
  // There is no output if it could not start.
  return (stdout?.match(/\d+/g) ?? []).map(Number);
}

function childrenInProc(pid: number): number[] {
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
