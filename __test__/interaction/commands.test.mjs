import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  createLocalSandboxExecutor,
  createReadOnlyCommandTools,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { temporaryDirectory } from "../support/process.mjs";
import { skipWithoutProgram } from "../support/requirements.mjs";
import { callTool, interactionRuntime } from "./support.mjs";

const NAMES = "grep ls cat find head tail wc sort uniq cut stat file du pwd".split(" ");
const named = (name, options) => createReadOnlyCommandTools(options)[NAMES.indexOf(name)];

/** Runs a tool over a stand-in for the Sandbox that answers with `result`. */
function answered(name, args, result, options) {
  const run = async () => ({ stdout: "", stderr: "", exitCode: 0, ...result });
  return named(name, options).execute(args, { services: { sandbox: { run } } });
}

/** The tools over the real programs, in a workspace that has a link to its sibling. */
function realTools(t, options) {
  const base = temporaryDirectory(t);
  const workspace = join(base, "work");
  mkdirSync(join(workspace, "sub"), { recursive: true });
  for (const [path, text] of Object.entries({
    "work/sub/rows": "b,2\nB,2\na,10\n",
    "work/-n": "dash\n",
    "work/!": "",
    outside: "hidden\n",
  })) {
    writeFileSync(join(base, path), text);
  }
  symlinkSync("../outside", join(workspace, "link"));
  const runtime = interactionRuntime(
    t,
    { tools: createReadOnlyCommandTools(options) },
    {
      config: loadRuntimeConfig({ DITTO_RUNTIME_WORKSPACE: workspace }),
      sandbox: { tools: NAMES, execute: true },
      sandboxExecutor: createLocalSandboxExecutor({ commands: NAMES, timeoutMs: 60_000 }),
    },
  );
  return { workspace, run: (name, args) => callTool(runtime, name, args) };
}

test("there are fourteen tools, with closed schemas", () => {
  const tools = createReadOnlyCommandTools();
  assert.ok(Object.isFrozen(tools) && !Object.isFrozen(tools[0]));
  assert.deepEqual(
    tools.map(({ name, effects, requiresApproval }) => [name, effects, requiresApproval]),
    NAMES.map((name) => [name, ["read", "execute"], false]),
  );
  const [string, boolean] = [{ type: "string" }, { type: "boolean" }];
  const schema = (properties) => ({ type: "object", additionalProperties: false, properties });
  assert.deepEqual(named("pwd").inputSchema, schema({}));
  assert.deepEqual(named("grep").inputSchema, {
    ...schema({
      pattern: string,
      paths: { type: "array", items: string },
      recursive: boolean,
      ignoreCase: boolean,
      fixedStrings: boolean,
    }),
    required: ["pattern", "paths"],
  });
  assert.deepEqual(
    named("find").inputSchema,
    schema({
      path: string,
      name: string,
      type: { type: "string", enum: ["file", "directory"] },
      maxDepth: { type: "integer", minimum: 0, maximum: 32 },
    }),
  );
});

test("arguments become a fixed command line", async () => {
  const path = "a";
  const flags = { fixedStrings: true, ignoreCase: true, recursive: true };
  for (const [name, args, line] of [
    ["grep", { pattern: "-x", paths: ["-a", "..b"], ...flags }, "-n -r -i -F -- -x ./-a ..b"],
    ["grep", { pattern: "$paths", paths: ["."], recursive: false }, "-n -- $paths ."],
    ["ls", {}, "-1 -- ."],
    ["ls", { path, all: true }, "-1 -a -- a"],
    ["find", {}, ". -maxdepth 8 -print"],
    [
      "find",
      { path, name: "*", type: "file", maxDepth: 0 },
      "a -maxdepth 0 -type f -name * -print",
    ],
    ["head", { path }, "-n 20 -- a"],
    ["tail", { path, lines: 1000 }, "-n 1000 -- a"],
    ["wc", { path, metric: null }, "-l -- a"],
    ["wc", { path, metric: "bytes" }, "-c -- a"],
    ["sort", { path, unique: true, numeric: true, reverse: true }, "-r -n -u -- a"],
    ["uniq", { path, ignoreCase: true, count: true }, "-c -i -- a"],
    ["cut", { path, fields: "1,3-,4-5", delimiter: "😀" }, "-d 😀 -f 1,3-,4-5 -- a"],
    ["du", { path }, "-k -d 1 -- a"],
    ...["cat", "stat", "file"].map((name) => [name, { path }, "-- a"]),
  ]) {
    const { command, args: words } = (await answered(name, args)).structuredContent;
    assert.deepEqual([command, words], [name, line.split(" ")]);
  }
});

test("bad arguments are refused by validate, and again by execute", async () => {
  const path = "a";
  const relative = "must be a workspace-relative POSIX path";
  const oneLine = "must be a nonempty single-line string";
  for (const [name, args, message] of [
    ["cat", null, "arguments must be an object"],
    ["cat", { path: "/", other: 1 }, "Unexpected command argument"],
    ...[undefined, "/a", "C:/a", "a\\b", "..", "a/../b", "a/", "a//b"].map((path) => [
      "cat",
      { path },
      `path ${relative}`,
    ]),
    ...[null, " ", "a\nb", "a\0", "a".repeat(1025)].map((path) => [
      "ls",
      { path },
      `path ${oneLine}`,
    ]),
    ["grep", { paths: [path] }, `pattern ${oneLine}`],
    ["grep", { pattern: "p", paths: [path, ".."] }, `paths[1] ${relative}`],
    ["grep", { pattern: "p", paths: [] }, "paths must contain 1 to 16 paths"],
    ["grep", { pattern: "p", paths: Array(17).fill(path) }, "paths must contain 1 to 16 paths"],
    ["ls", { all: null }, "all must be boolean"],
    ["head", { path, lines: 0 }, "lines must be an integer from 1 to 1000"],
    ["du", { path, maxDepth: null }, "maxDepth must be an integer from 0 to 32"],
    ["find", { type: null }, "type must be file or directory"],
    ["wc", { path, metric: "chars" }, "metric must be lines, words, or bytes"],
    ["cut", { path, fields: "1", delimiter: "ab" }, "delimiter must be one character"],
    ...["-3", "1,", "1-2-3", "1, 2"].map((fields) => [
      "cut",
      { path, fields },
      "fields must be comma-separated field numbers or ranges",
    ]),
  ]) {
    assert.throws(() => named(name).validate(args), { message });
    await assert.rejects(answered(name, args), { message });
  }
  for (const [option, max] of Object.entries({ maxEntries: 10000, maxErrorBytes: 65536 })) {
    assert.throws(() => createReadOnlyCommandTools({ [option]: max + 1 }), {
      message: `${option} must be an integer from 1 to ${max}`,
    });
  }
});

test("each stream is cut to whole characters, then to its lines", async () => {
  const options = { maxEntries: 2, maxOutputBytes: 6, maxErrorBytes: 2 };
  for (const [result, expected] of [
    [{ stdout: "a\nb\n", stderr: "é" }, ["a\nb\n", "é", false]],
    [{ stdout: "abc\uD83D" }, ["abc\uD83D", "", false]],
    [{ stdout: "a\nb\nc" }, ["a\nb\n", "", true]],
    [{ stdout: "abc😀" }, ["abc", "", true]],
    [{ stderr: "aé" }, ["", "a", true]],
  ]) {
    const { content, structuredContent: it } = await answered("pwd", {}, result, options);
    assert.deepEqual([it.stdout, it.stderr, it.truncated], expected);
    assert.equal(content, it.stdout);
  }
});

test("the real programs take every command line", async (t) => {
  const { run, workspace } = realTools(t);
  const path = "sub/rows";
  for (const [name, args, expected] of [
    ["grep", { pattern: "^b", paths: ["sub"], recursive: true }, "sub/rows:1:b,2\n"],
    ["ls", { path: "sub", all: true }, ".\n..\nrows\n"],
    ["cat", { path: "-n" }, "dash\n"],
    ["find", { name: "r*", type: "file" }, "./sub/rows\n"],
    ["find", { path: "!" }, "./!\n"],
    ["head", { path, lines: 1 }, "b,2\n"],
    ["tail", { path, lines: 1 }, "a,10\n"],
    ["wc", { path, metric: "words" }, /^ *3 sub\/rows\n$/],
    ["sort", { path, reverse: true }, "b,2\na,10\nB,2\n"],
    ["uniq", { path, count: true, ignoreCase: true }, /^ *2 b,2\n *1 a,10\n$/],
    ["cut", { path, delimiter: ",", fields: "2" }, "2\n2\n10\n"],
    ["stat", { path }, /sub\/rows/],
    ["du", { path: "sub" }, /^\d+\tsub\n$/],
    ["pwd", {}, `${workspace}\n`],
  ]) {
    const { status, content } = await run(name, args);
    assert.equal(status, "success", name);
    (expected instanceof RegExp ? assert.match : assert.equal)(content, expected);
  }
  await t.test("file", { skip: skipWithoutProgram("file", "apt-get install file") }, async () => {
    assert.match((await run("file", { path: "-n" })).content, /ASCII text/);
  });
});

test("an exit code other than zero is a failed result", async (t) => {
  const args = ["-n", "--", "$(none)", "sub/rows"];
  assert.deepEqual(await realTools(t).run("grep", { pattern: args[2], paths: [args[3]] }), {
    callId: "c1",
    source: "grep",
    status: "failed",
    content: "",
    structuredContent: {
      command: "grep",
      args,
      stdout: "",
      stderr: "",
      exitCode: 1,
      truncated: false,
    },
    error: { code: "COMMAND_EXIT_NONZERO", message: "Command exited with code 1" },
  });
});

test("no link leads out of the workspace, unless the host allows that", async (t) => {
  const search = { pattern: "hidden", paths: ["."], recursive: true };
  assert.equal(
    (await realTools(t, { confineSymlinks: false }).run("grep", search)).content,
    "./link:1:hidden\n",
  );
  const { run, workspace } = realTools(t);
  symlinkSync("..", join(workspace, "up"));
  symlinkSync("sub", join(workspace, "inner"));
  assert.equal((await run("grep", search)).content, "");
  await assert.rejects(run("cat", { path: "link" }), /Permission denied: workspace path/);
  await assert.rejects(run("grep", { ...search, paths: ["sub", "link"] }), /workspace path/);
  assert.equal((await run("cat", { path: "-n" })).content, "dash\n");
  for (const name of NAMES.slice(1, -1)) {
    for (const path of ["link", "up", "up/outside", "up/missing"]) {
      const args = name === "cut" ? { path, fields: "1" } : { path };
      await assert.rejects(run(name, args), /workspace path/, `${name} ${path}`);
    }
  }
  for (const name of ["find", "du"]) {
    assert.doesNotMatch((await run(name, { path: ".", maxDepth: 3 })).content, /up\//);
  }
  assert.equal((await run("head", { path: "inner/rows", lines: 1 })).content, "b,2\n");
  for (const path of ["missing", "sub/rows/below", "n".repeat(300)]) {
    assert.equal((await run("cat", { path })).status, "failed");
  }
});

test("the tools need an executor", async (t) => {
  const runtime = interactionRuntime(t, { tools: createReadOnlyCommandTools() });
  await assert.rejects(callTool(runtime, "pwd"), /execution requires an enabled SandboxExecutor/);
});
