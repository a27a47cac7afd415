// The command as users run it: a child process, in a folder of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

export const bin = join(projectRoot, "dist/cli.js");

/** Whatever the machine has set must not configure a test, or send it to a real provider. */
const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DITTO_|NO_COLOR|FORCE_COLOR|CI$)/.test(name)),
);

/** A folder with `files`, where an object is written as JSON, and ways to run `ditto` in it. */
export function project(t, files = {}) {
  const cwd = temporaryDirectory(t);
  const write = (name, content) => {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), isRaw ? content : JSON.stringify(content, null, 2));
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  /** `ended` gives `{ code, stdout, stderr }`. */
  function start(args, { env, stdin = "" } = {}) {
    const child = spawn(process.execPath, [bin, ...args], { cwd, env: { ...cleanEnv, ...env } });
    t.after(() => child.kill("SIGKILL"));
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.stdin.on("error", () => {}).end(stdin);
    return { child, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
  }
  return { cwd, write, start, ditto: (args, options) => start(args, options).ended };
}
