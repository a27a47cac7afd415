// A fresh process that imports the package and runs the example Agent once.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { median, report } from "./measure.mjs";

const ROUNDS = 41;
const cwd = new URL("..", import.meta.url);
const commands = { ours: ["examples/quickstart/app.mjs"], bare: ["-e", "0"] };

function launch(args) {
  const start = performance.now();
  const { stdout } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
  return { milliseconds: performance.now() - start, stdout };
}

function peakMegabytes(args) {
  const { stdout } = launch(["--require", "./bench/peak-memory.cjs", ...args]);
  return Number(stdout.trim().split("\n").at(-1)) / 1024;
}

export function run() {
  assert.equal(launch(commands.ours).stdout, "Hello Ditto\n");
  const rounds = Array.from({ length: ROUNDS }, () =>
    Object.values(commands).map((args) => launch(args).milliseconds),
  );
  const [ours, reference] = [0, 1].map((column) => median(rounds.map((round) => round[column])));
  report("B5 import and run once", { ours, reference, name: "node -e 0", unit: "ms", atMost: 2 });
  const extra = peakMegabytes(commands.ours) - peakMegabytes(commands.bare);
  report("B5 peak memory above node -e 0", {
    ours: extra,
    reference: 20,
    name: "allowed",
    unit: "MB",
    atMost: 1,
  });
}
