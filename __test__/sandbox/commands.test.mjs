import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { createLocalSandboxExecutor, Sandbox } from "@codesoul-co/ditto/runtime/sandbox";
import { runModule, temporaryDirectory } from "../support/process.mjs";
import { skipUnless } from "../support/requirements.mjs";
import { same } from "../support/runtime.mjs";

const ls = { command: "ls", args: [] };

/** Runs shell scripts in a new workspace. */
function shell(t, options) {
  const workspace = temporaryDirectory(t);
  const executor = createLocalSandboxExecutor({ commands: ["sh"], timeoutMs: 60_000, ...options });
  const sandbox = new Sandbox(workspace, { execute: true }, executor);
  const run = (script, signal) => sandbox.run({ command: "sh", args: ["-c", script] }, signal);
  return { run, workspace };
}

test("running needs the flag and an executor, before anything else is looked at", async () => {
  for (const sandbox of [new Sandbox(".", { execute: true }), new Sandbox(".", {}, { run() {} })]) {
    await assert.rejects(sandbox.run(null, AbortSignal.abort()), {
      name: "PermissionDeniedError",
      message: "Permission denied: execution requires an enabled SandboxExecutor",
    });
  }
});

test("a malformed command never reaches the executor", async () => {
  const sandbox = new Sandbox(".", { execute: true }, { run: assert.fail });
  const changes = [{ command: " " }, { command: "a\0" }, { args: undefined }, { args: [1] }];
  for (const change of [...changes, { args: [`${"a".repeat(200)}\0`] }]) {
    await assert.rejects(sandbox.run({ ...ls, ...change }), { message: "Invalid sandbox command" });
  }
});

test("the executor gets a copy and the real workspace, and its result comes back", async (t) => {
  const real = temporaryDirectory(t);
  symlinkSync(".", join(real, "link"));
  const result = {};
  const executor = { run: t.mock.fn(() => result) };
  const sandbox = new Sandbox(join(real, "link"), { execute: true }, executor);
  const command = { command: "ls", args: ["a"], shell: true };
  const running = sandbox.run(command);
  command.args.push("b");
  assert.equal(await running, result);
  const [call] = executor.run.mock.calls;
  assert.deepEqual(call.arguments, [{ command: "ls", args: ["a"] }, { workspace: real }]);
  assert.equal(call.this, executor);
});

test("an abort beats the executor's success, but not its own failure", async () => {
  const [reason, failure] = [new Error("stop"), new Error("broken")];
  for (const [answer, expected] of [
    [async () => ({}), reason],
    [() => Promise.reject(failure), failure],
  ]) {
    const controller = new AbortController();
    const run = (_command, { signal }) => {
      assert.equal(signal, controller.signal);
      controller.abort(reason);
      return answer();
    };
    const running = new Sandbox(".", { execute: true }, { run }).run(ls, controller.signal);
    await assert.rejects(running, same(expected));
  }
});

test("the local executor checks its options in order", () => {
  const limits = "Invalid local executor timeout or output limit";
  const commands = "Commands must be executable names or absolute paths";
  for (const [options, message] of [
    [{ timeoutMs: 2 ** 31 }, limits],
    [{ maxOutputBytes: 0 }, limits],
    [{ env: 1 }, commands],
    ...["./a", "a\\b", " ", "a\0"].map((name) => [{ commands: [name] }, commands]),
    ...[{ "": "a" }, { "A=": "a" }, { A: 1 }, { A: "\0" }].map((env) => [
      { commands: [], env },
      "Invalid executor environment",
    ]),
  ]) {
    assert.throws(() => createLocalSandboxExecutor(options), { message });
  }
});

test("only the commands listed at creation start", async () => {
  const commands = ["ls", "*", "no-such-program"];
  const { run } = createLocalSandboxExecutor({ commands });
  commands.push("cat");
  const options = { workspace: "." };
  for (const command of ["/bin/ls", "cat"]) {
    await assert.rejects(run({ command, args: [] }, options), /^Error: Command is not enabled/);
  }
  await assert.rejects(run({ command: "ls" }, options), /^Error: Invalid command arguments$/);
  await assert.rejects(run({ command: "no-such-program", args: [] }, options), { code: "ENOENT" });
  await assert.rejects(run(ls, { ...options, signal: AbortSignal.abort(7) }), same(7));
});

test("a command inherits nothing, and its arguments stay text", async (t) => {
  const workspace = temporaryDirectory(t);
  const before = process.env.NODE_V8_COVERAGE;
  process.env.NODE_V8_COVERAGE ??= workspace;
  t.after(() => before ?? delete process.env.NODE_V8_COVERAGE);
  const { run } = createLocalSandboxExecutor({ commands: ["env", "echo"], env: { A: "b" } });
  const stdout = async (command, ...args) => (await run({ command, args }, { workspace })).stdout;
  assert.equal(await stdout("env"), "PATH=/usr/bin:/bin\nA=b\n");
  assert.equal(await stdout("echo", "$A; `pwd` *"), "$A; `pwd` *\n");
});

test("any exit code is a result, and each stream is decoded as a whole", async (t) => {
  const { run, workspace } = shell(t, { timeoutMs: 2 ** 31 - 1 });
  const { signal } = new AbortController();
  const script = "cat; pwd; printf '\\303' >&2; sleep 0.05; printf '\\251' >&2; exit 3";
  assert.deepEqual(await run(script, signal), {
    stdout: `${workspace}\n`,
    stderr: "é",
    exitCode: 3,
  });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  await assert.rejects(run("kill -TERM $$"), { message: "Command terminated by SIGTERM" });
});

test("the output limit counts both streams together", async (t) => {
  const { run } = shell(t, { maxOutputBytes: 4 });
  assert.equal((await run("printf ab; printf cd >&2")).stderr, "cd");
  for (const script of ["printf ab; printf cde >&2", "exec yes"]) {
    await assert.rejects(run(script), { message: "Command output exceeds maxOutputBytes" });
  }
});

test("an aborted command is gone by the time the call rejects", async (t) => {
  const { run, workspace } = shell(t);
  const [controller, reason, file] = [new AbortController(), {}, join(workspace, "pid")];
  const running = run("trap '' TERM; echo $$ >new; mv new pid; exec sleep 60", controller.signal);
  while (!existsSync(file)) await delay(5);
  controller.abort(reason);
  await assert.rejects(running, same(reason));
  assert.throws(() => process.kill(Number(readFileSync(file, "utf8")), 0), { code: "ESRCH" });
});

const skip = skipUnless(process.platform === "linux", "needs Linux");

/** Has the executor take the way of another system, as far as this one can follow it. */
function pretend(t, value) {
  const real = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value });
  t.after(() => Object.defineProperty(process, "platform", real));
}

for (const platform of ["linux", "darwin"]) {
  const canList = platform === "linux" || existsSync("/usr/bin/pgrep");
  const options = { skip: skip || skipUnless(canList, "needs pgrep: apt-get install procps") };
  test(`what a killed command has started ends with it, as on ${platform}`, options, async (t) => {
    pretend(t, platform);
    const { run, workspace } = shell(t);
    const [controller, file] = [new AbortController(), join(workspace, "pid")];
    const script = "(sleep 600 & echo $! >new; mv new pid; wait) & wait";
    const running = run(script, controller.signal);
    while (!existsSync(file)) await delay(5);
    const commandLine = `/proc/${Number(readFileSync(file, "utf8"))}/cmdline`;
    controller.abort();
    await assert.rejects(running, { name: "AbortError" });
    const isAlive = () => readFile(commandLine, "utf8").catch(() => "");
    for (let tries = 0; tries < 1000 && (await isAlive()); tries++) await delay(10);
    assert.equal(await isAlive(), "");
  });
}

test("on Windows, a name is looked up in the PATH and never in the workspace", async (t) => {
  const [workspace, folder] = [temporaryDirectory(t), temporaryDirectory(t)];
  const put = (file, word) => writeFileSync(file, `#!/bin/sh\necho ${word}`, { mode: 0o755 });
  put(join(folder, "tool.exe"), "installed");
  for (const name of ["tool", "tool.exe", "other", "other.exe"])
    put(join(workspace, name), "written");
  pretend(t, "win32");
  const env = { PATH: ["", ".", `"${folder}"`].join(delimiter) };
  const executor = createLocalSandboxExecutor({
    commands: ["tool", "tool.exe", "other"],
    env,
    timeoutMs: 60_000,
  });
  const run = (command) => executor.run({ command, args: [] }, { workspace });
  assert.equal((await run("tool")).stdout, "installed\n");
  assert.equal((await run("tool.exe")).stdout, "installed\n");
  await assert.rejects(run("other"), { code: "ENOENT" });
});

test("a command times out, also when only its child holds the pipes open", async (t) => {
  const { run } = shell(t, { timeoutMs: 50 });
  for (const script of ["exec sleep 60", "while echo; do sleep 0.1; done &"]) {
    await assert.rejects(run(script), new DOMException("Command timed out", "TimeoutError"));
  }
});

test("a running command keeps the process alive, and a finished one does not", async () => {
  const output = await runModule(`
    import { createLocalSandboxExecutor } from "@codesoul-co/ditto";
    const { run } = createLocalSandboxExecutor({ commands: ["sleep"], timeoutMs: 2 ** 31 - 1 });
    run({ command: "sleep", args: ["0.1"] }, { workspace: "." }).then((it) => console.log(it.exitCode));
  `);
  assert.equal(output, "0");
});
