import assert from "node:assert/strict";
import { test } from "node:test";
import { failedNode, graph } from "@codesoul-co/ditto";
import { echo, runtimeWith, same, thrower } from "../support/runtime.mjs";

const single = (node, validate) => graph("g").node("n", node, [], (input) => input, validate);

test("middleware nests in order, and may change input and output", async () => {
  const wrap =
    (name) =>
    async ({ input }, next) =>
      `${name}(${await next(`${input}>${name}`)})`;
  const runtime = runtimeWith(echo, { middleware: [wrap("a"), (_, next) => next(), wrap("b")] });
  assert.equal(await runtime.invoke("T.ECHO", "in"), "a(b(in>a>b))");
  assert.equal(
    await runtimeWith(echo, { middleware: [(_, next) => next(undefined)] }).invoke("T.ECHO", 1),
    undefined,
  );
  assert.throws(() => runtimeWith(echo, { middleware: [{}] }), {
    message: "middleware must be a list of functions",
  });
});

test("middleware may refuse a call, or answer it without a Worker", async () => {
  const middleware = [({ node, input }) => (node === "T.ECHO" ? thrower(input)() : "cached")];
  const runtime = runtimeWith({ "T.ECHO": assert.fail }, { middleware });
  await assert.rejects(runtime.invoke("T.ECHO", "refused"), same("refused"));
  assert.equal((await runtime.run(single("T.NONE"), 0)).n, "cached");
});

test("middleware sees tasks, nested calls, private tasks and calls from other processes", async () => {
  const seen = [];
  const nodes = {
    ...echo,
    "T.OUTER": (_, { invoke, run }) => invoke("T.ECHO", 1).then(() => run(single("T.ECHO"), 2)),
  };
  const runtime = runtimeWith(nodes, { middleware: [(call, next) => seen.push(call) && next()] });
  await runtime.run(single("T.OUTER"), 0, { runId: "r", workers: { n: "w" } });
  const envelope = {
    id: "e",
    node: "T.ECHO",
    target: runtime.workers()[0].address,
    payload: { kind: "inline", value: 3 },
  };
  await runtime.receive(envelope);
  assert.deepEqual(
    seen.map((it) => it.input),
    [0, 1, 2, 3],
  );
  const execution = { graphId: "g", runId: "r", nodeId: "n", executionId: "r" };
  assert.deepEqual(seen[0], { node: "T.OUTER", input: 0, execution, workerId: "w" });
  assert.equal(seen[3].envelope, envelope);
});

test("only the attempt that middleware let through is committed", async () => {
  const events = [];
  const retry = (_, next) => next().catch(() => next("second"));
  const nodes = { "T.ECHO": async (input) => (input === "first" ? thrower(input)() : input) };
  const runtime = runtimeWith(nodes, {
    middleware: [retry],
    onExecutionEvent: (event) => events.push(event),
  });
  assert.equal((await runtime.run(single("T.ECHO"), "first")).n, "second");
  assert.deepEqual(
    events.slice(-2).map((it) => it.type),
    ["attempt.succeeded", "operation.committed"],
  );
  assert.equal(events.filter((it) => it.type === "operation.committed").length, 1);
});

test("a failed run's error tells its Node, and stays as it was", async () => {
  const error = Object.freeze(new Error("mine"));
  const place = { graphId: "g", nodeId: "n", node: "T.ECHO" };
  await assert.rejects(
    runtimeWith({ "T.ECHO": thrower(error) }).run(single("T.ECHO"), 1),
    same(error),
  );
  assert.deepEqual(failedNode(error), place);
  await assert.rejects(runtimeWith(echo).run(single("T.ECHO", thrower(error)), 1), same(error));
  assert.deepEqual(
    [failedNode(error), failedNode("primitive")],
    [{ ...place, output: 1 }, undefined],
  );
});

test("an abort wins over an answer of middleware, as it does over a handler's", async () => {
  const controller = new AbortController();
  const runtime = runtimeWith(echo, { middleware: [() => controller.abort("stop") ?? "cached"] });
  await assert.rejects(runtime.invoke("T.ECHO", 1, { signal: controller.signal }), same("stop"));
});
