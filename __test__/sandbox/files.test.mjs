import assert from "node:assert/strict";
import fs from "node:fs";
import path, { join } from "node:path";
import { test } from "node:test";
import { PermissionDeniedError, Sandbox } from "@codesoul-co/ditto/runtime/sandbox";
import { temporaryDirectory } from "../support/process.mjs";
import { same } from "../support/runtime.mjs";

/** A workspace `work`, its sibling `work-old`, and links of every kind. */
function layout(t) {
  const base = temporaryDirectory(t);
  const at = (path) => join(base, path);
  for (const directory of ["work/sub", "work-old"])
    fs.mkdirSync(at(directory), { recursive: true });
  for (const file of ["work/f", "work/..notes", "work-old/f"]) fs.writeFileSync(at(file), "old");
  for (const [link, target] of Object.entries({
    "work/inner": "f",
    "work/outer": "../work-old/f",
    "work/outer-directory": "../work-old",
    "work/dangling": "../work-old/new",
    "work/dangling-inside": "new",
    "work/cycle": "cycle",
    alias: "work",
  })) {
    fs.symlinkSync(target, at(link));
  }
  return { at, sandbox: new Sandbox(at("work"), { read: true, write: true }) };
}

const outcome = (promise) =>
  promise.then(
    () => "ok",
    (error) => (error instanceof PermissionDeniedError ? error.message : error.code),
  );

test("paths and symlinks cannot leave the workspace", async (t) => {
  const { at, sandbox } = layout(t);
  const [outside, symlink] = ["workspace path", "symlink"].map((it) => `Permission denied: ${it}`);
  for (const [path, read, write = read] of [
    ["f", "ok"],
    [at("work/f"), "ok"],
    ["sub/../f", "ok"],
    ["../work/f", "ok"],
    ["outer-directory/../f", "ok"],
    ["..notes", "ok"],
    ["inner", "ok"],
    ["sub/new", "ENOENT", "ok"],
    ["none/new", "ENOENT"],
    ["../none/new", outside],
    ["../work-old/f", outside],
    [at("work-old/f"), outside],
    ["..", outside],
    ["../work-old/new", outside],
    ["../work-old/f/under", outside],
    ["outer", outside],
    ["outer-directory/f", outside],
    ["outer-directory/new", outside],
    ["dangling", "ENOENT", symlink],
    ["dangling-inside", "ENOENT", symlink],
    ["sub", "EISDIR"],
    ["", "EISDIR"],
    ["cycle", "ELOOP"],
    ["f/under", "ENOTDIR"],
    ["f\0", "ERR_INVALID_ARG_VALUE"],
    [undefined, "ERR_INVALID_ARG_TYPE"],
  ]) {
    assert.equal(await outcome(sandbox.readText(path)), read, `read ${path}`);
    assert.equal(await outcome(sandbox.writeText(path, "new")), write, `write ${path}`);
  }
  assert.deepEqual(fs.readdirSync(at("work-old")), ["f"]);
  assert.equal(fs.readFileSync(at("work-old/f"), "utf8"), "old");
  assert.equal(fs.readFileSync(at("work/sub/new"), "utf8"), "new");
  assert.ok(fs.lstatSync(at("work/inner")).isSymbolicLink());
});

test("a file that becomes a symlink after the check is not followed", async (t) => {
  const { at, sandbox } = layout(t);
  // A write consults its signal a second time, between the check and the opening.
  let looks = 0;
  const signal = Object.defineProperty(new AbortController().signal, "aborted", {
    get() {
      if (++looks === 2) fs.symlinkSync("../work-old/f", at("work/new"));
      return false;
    },
  });
  await assert.rejects(sandbox.writeText("new", "new", signal), { code: "ELOOP" });
  assert.equal(fs.readFileSync(at("work-old/f"), "utf8"), "old");
});

test("the workspace may be a symlink, and must exist by the time it is used", async (t) => {
  const { at } = layout(t);
  assert.equal(await new Sandbox(at("alias"), { read: true }).readText(at("alias/f")), "old");
  await assert.rejects(new Sandbox(at("none"), { read: true }).readText("f"), { code: "ENOENT" });
});

test("the signal is checked first, then the flag, and the flags are independent", async (t) => {
  const { at } = layout(t);
  const reason = new Error("stop");
  const [reader, writer] = [{ read: true }, { write: true }].map(
    (it) => new Sandbox(at("work"), it),
  );
  await assert.rejects(writer.readText("f", AbortSignal.abort(reason)), same(reason));
  await assert.rejects(writer.readText("f"), new PermissionDeniedError("filesystem:read"));
  await assert.rejects(reader.writeText("f", ""), new PermissionDeniedError("filesystem:write"));

  const controller = new AbortController();
  const writing = writer.writeText("f", "new", controller.signal);
  controller.abort(reason);
  await assert.rejects(writing, same(reason));
  assert.equal(await reader.readText("f"), "old");
});

test("an abort does not cut a write short", async (t) => {
  const { at, sandbox } = layout(t);
  const [controller, text] = [new AbortController(), "a".repeat(8 << 20)];
  const watcher = fs.watch(at("work/f"), () => controller.abort());
  t.after(() => watcher.close());
  await sandbox.writeText("f", text, controller.signal);
  assert.ok(controller.signal.aborted);
  assert.equal(fs.statSync(at("work/f")).size, text.length);
});

test("text is UTF-8 as it is, and a write truncates in place", async (t) => {
  const { at, sandbox } = layout(t);
  const text = `\uFEFF${"é😀\r\n".repeat(1000)}`;
  fs.chmodSync(at("work/f"), 0o600);
  assert.equal(await sandbox.writeText("f", text), undefined);
  assert.equal(await sandbox.readText("f"), text);
  await sandbox.writeText("f", Buffer.from([0x61, 0xff]));
  await assert.rejects(sandbox.writeText("f", ["a"]), TypeError);
  assert.equal(await sandbox.readText("f"), "a\uFFFD");
  assert.equal(fs.statSync(at("work/f")).mode & 0o777, 0o600);
});

test("a file that no string could hold is refused unread", async (t) => {
  const { at, sandbox } = layout(t);
  fs.truncateSync(at("work/f"), 2 ** 29 + 1);
  await assert.rejects(sandbox.readText("f"), { name: "RangeError", message: /exceeds 512 MiB/ });
});

test("a share or a device of Windows is denied without a look at it", async (t) => {
  const { at, sandbox } = layout(t);
  const { resolve } = path;
  const asOnWindows = (...parts) => (parts[1]?.startsWith("\\\\") ? parts[1] : resolve(...parts));
  t.mock.method(path, "resolve", asOnWindows);
  const { mock } = t.mock.method(fs.promises, "realpath");
  for (const name of ["\\\\host\\share\\f", "\\\\?\\UNC\\host\\share\\f", "\\\\.\\pipe\\f"]) {
    await assert.rejects(sandbox.readText(name), PermissionDeniedError);
    await assert.rejects(sandbox.writeText(name, "new"), PermissionDeniedError);
  }
  assert.deepEqual([...new Set(mock.calls.map((call) => call.arguments[0]))], [at("work")]);
});
