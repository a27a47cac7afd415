// The command as users run it: a child process, in a folder of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

export const bin = join(projectRoot, "dist/cli.js");

/** Whatever the machine has set must not configure a test, or send it to a real provider. */
const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DITTO_|NO_COLOR|FORCE_COLOR|CI$)/.test(name)),
);

/** A folder with `files`, where an object is written as JSON, and ways to run `ditto` in it. */
export function project(t, files = {}, variables = {}, command = bin) {
  const cwd = temporaryDirectory(t);
  const write = (name, content) => {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), isRaw ? content : JSON.stringify(content, null, 2));
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  const launch = (program, args, env) =>
    watched(t, spawn(program, args, { cwd, env: { ...cleanEnv, ...variables, ...env } }));

  function start(args, { env, stdin = "" } = {}) {
    const running = launch(process.execPath, [command, ...args], env);
    running.child.stdin.on("error", () => {}).end(stdin);
    return running;
  }
  const ditto = (args, options) => start(args, options).ended;
  return {
    cwd,
    write,
    start,
    ditto,
    /** The parsed output of `--json`, with the exit code as `exit`. */
    async json(args, options) {
      const { code, stdout } = await ditto([...args, "--json"], options);
      return Object.assign(JSON.parse(stdout), { exit: code });
    },
    /** On a real terminal, whose screen is `stdout` and whose keyboard is `child.stdin`. */
    atTerminal(args, env) {
      const command = `exec '${[process.execPath, bin, ...args].join("' '")}'`;
      return launch("script", ["-qec", command, "/dev/null"], { TERM: "xterm-256color", ...env });
    },
    /** A line for a shell, in which `ditto` is the command. */
    shell(line) {
      const running = launch("sh", [
        "-c",
        `ditto() { '${process.execPath}' '${bin}' "$@"; }; ${line}`,
      ]);
      running.child.stdin.end();
      return running.ended;
    },
    /** The lines that the tools of `host.mjs` have written. */
    effects() {
      const file = join(cwd, "effects.log");
      return existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : [];
    },
  };
}

/** `ended` gives `{ code, stdout, stderr }`, and `says` waits for a text after the last one. */
function watched(t, child) {
  t.after(() => child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  let [unread, heard] = ["", () => {}];
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      unread += text;
      heard();
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  async function says(text) {
    while (!unread.includes(text)) {
      const more = new Promise((resolve) => {
        heard = resolve;
      });
      const end = await Promise.race([more, ended]);
      assert.ok(!end || unread.includes(text), `It ended without saying "${text}": ${unread}`);
    }
    unread = unread.slice(unread.indexOf(text) + text.length);
  }
  return { child, ended, says };
}

export const ref = (path) => ({ $ref: path });

/** A definition of one Graph, whose nodes run in order. */
export function chain(nodes, output = ref(`nodes.${nodes.at(-1).id}`)) {
  const linked = nodes.map((node, at) => ({
    dependsOn: at > 0 ? [nodes[at - 1].id] : [],
    ...node,
  }));
  return { version: 1, id: "demo", graphs: { main: { nodes: linked, output } } };
}

export const toolNode = (id, name, given = {}) => ({
  id,
  type: "INTERACTION.ACT.TOOL",
  input: { call: { id: `call-${id}`, name, arguments: given } },
});

export const HOST = ["--host", join(import.meta.dirname, "host.mjs")];
export const ANY_TOOL = { DITTO_SHARED_SANDBOX_ALLOW_TOOLS: "*" };
