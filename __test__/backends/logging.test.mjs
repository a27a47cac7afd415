// What DITTO_LOG prints. Each case is a process, as the variable is read once.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { listen } from "../support/http.mjs";
import { projectRoot } from "../support/process.mjs";

const PRELUDE = `
  import { createDitto, graph, loop } from "@codesoul-co/ditto/runtime";
  import { createMemoryWorker, defineWorker } from "@codesoul-co/ditto/worker";
  import { nativeFetch } from "@codesoul-co/ditto/backends";
  const worker = (handler) => defineWorker({ type: "APP", nodes: { "APP.WORK": handler } });
  const plan = (id, node = "APP.WORK") => graph(id).node("step", node, [], (input) => input);`;

/** The lines on stderr, without their timestamps, durations and run ids. */
async function logOf(DITTO_LOG, source) {
  const env = { ...process.env, DITTO_LOG, NO_PROXY: "127.0.0.1" };
  const command = ["--input-type=module", "--eval", PRELUDE + source];
  const { stderr } = await promisify(execFile)(process.execPath, command, {
    cwd: projectRoot,
    env,
  });
  return stderr
    .replace(/^\S+Z +| took=\S+| run=[\w-]+/gm, "")
    .split("\n")
    .filter(Boolean);
}

test("concurrent runs keep their own spans, down to a backend call", async (t) => {
  const origin = await listen(t, (_, response) => response.end("private"));
  const source = `
    const fetching = async () => (await nativeFetch("${origin}/private?private")).text();
    const runtime = createDitto({ workers: [worker(fetching)] });
    const once = (id) => loop({ graph: plan(id), bind: () => "private", update: () => 1, done: () => true });
    await Promise.all([runtime.loop(once("a"), 0), runtime.run(plan("b"), "private")]);`;
  const node = "node{type=APP.WORK id=step}";
  const expected = ["run{n=1 kind=loop}:graph{id=a}", "graph{id=b}"].flatMap((graph) => [
    `DEBUG ${graph}:${node}:backend{name=http operation=GET ${origin}}: ditto::backend: finished`,
    `DEBUG ${graph}:${node}: ditto::node: finished`,
    `INFO ${graph}: ditto::run: finished`,
  ]);
  expected.push("INFO run{n=1 kind=loop}: ditto::run: finished");
  const only = (pattern) => expected.filter((line) => pattern.test(line)).toSorted();
  assert.deepEqual((await logOf("trace", source)).toSorted(), only(/./));
  assert.deepEqual((await logOf("ditto::backend=debug", source)).toSorted(), only(/::backend/));
  assert.deepEqual(await logOf("", source), []);
});

test("a swallowed backend error shows its causes, without credentials", async () => {
  const source = `
    process.env.DB_KEY = "plain-looking-words";
    const cause = Object.assign(new Error("no route for " + process.env.DB_KEY), { code: "EHOSTUNREACH" });
    const fail = () => { throw new Error("postgres://app:hunter2@db is down", { cause }); };
    const store = { get: fail, query: fail, write: fail, update: fail, delete: fail };
    await createDitto({ workers: [createMemoryWorker({ store })] }).invoke("MEMORY.GET", { ids: ["private"] });`;
  assert.deepEqual(await logOf("warn", source), [
    "WARN node{type=MEMORY.GET}: ditto::backend: MEMORY_BACKEND_ERROR cause=Error: postgres://***@db is down <- Error [EHOSTUNREACH]: no route for [redacted]",
    "WARN node{type=MEMORY.GET}: ditto::node: reported a failure code=MEMORY_BACKEND_ERROR",
  ]);
});

test("a handler that fails for a remote caller shows its cause", async () => {
  const source = `
    const runtime = createDitto();
    const { address } = runtime.register(worker(() => { throw new RangeError("two\\nlines"); }));
    const payload = { kind: "inline", value: "private" };
    await runtime.receive({ id: "1", node: "APP.WORK", target: address, payload }).catch(() => {});`;
  assert.deepEqual(await logOf("warn", source), [
    "WARN node{type=APP.WORK}: ditto::node: failed cause=RangeError: two\\nlines",
  ]);
});

test("an invalid filter is a warning", async () => {
  assert.match((await logOf("ditto=loud", ""))[0], /DITTO_LOG is not a valid filter/);
});
