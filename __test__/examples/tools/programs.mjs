// The outside programs that the examples drive.

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { skipUnless } from "../../support/requirements.mjs";

const succeeds = (script) => spawnSync("sh", ["-c", script], { stdio: "ignore" }).status === 0;

export const skipWithoutBubblewrap = () =>
  skipUnless(
    succeeds("bwrap --unshare-all --ro-bind / / true"),
    "needs bwrap, and the right to make namespaces: apt install bubblewrap",
  );

export const skipWithoutDesktop = () =>
  skipUnless(
    succeeds("which Xvfb xdotool import && python3 -c 'import tkinter'"),
    "needs a desktop: apt install xvfb xdotool imagemagick python3-tk",
  );

/** Whether any process has `marker` in its command line. */
function isRunning(marker) {
  return readdirSync("/proc").some((id) => {
    try {
      return /^\d+$/.test(id) && readFileSync(`/proc/${id}/cmdline`, "utf8").includes(marker);
    } catch {
      return false; // It has just ended.
    }
  });
}

/** Nothing tells of a process that is not a child, so this asks until the test times out. */
export async function untilGone(t, marker) {
  while (isRunning(marker)) await setTimeout(20, undefined, { signal: t.signal });
}

export async function untilRunning(t, marker) {
  while (!isRunning(marker)) await setTimeout(20, undefined, { signal: t.signal });
}
