import assert from "node:assert/strict";
import { test } from "node:test";
import {
  ExecutionGraph,
  graph,
  loadRuntimeConfig,
  NoWorkerAvailableError,
} from "@codesoul-co/ditto";
import {
  deferred,
  echo,
  nextTurn,
  runtimeWith,
  same,
  thrower,
  worker,
} from "../support/runtime.mjs";

const pass = (input) => input;
const task = (id, dependencies = [], extra = {}) => ({
  id,
  node: "T.ECHO",
  dependencies,
  bind: () => id,
  ...extra,
});

test("a Graph is frozen data, and a prefix can be extended in several ways", () => {
  const base = graph("g").node("a", "T.ECHO", [], pass);
  const [left, right] = [
    base.node("b", "T.ECHO", ["a", "a"], pass),
    base.node("b", "T.OTHER", [], pass),
  ];
  assert.deepEqual(
    { ...left },
    {
      id: "g",
      tasks: [task("a", [], { bind: pass }), task("b", ["a"], { bind: pass })],
    },
  );
  assert.deepEqual([base.tasks.length, right.tasks[1].node], [1, "T.OTHER"]);
  assert.equal(right.tasks[0], base.tasks[0]);
  assert.ok([left, left.tasks, left.tasks[1], left.tasks[1].dependencies].every(Object.isFrozen));
  assert.throws(() => base.node("c", "T.ECHO", ["b"], pass), {
    message: "Unknown graph dependency: b",
  });
});

test("malformed Graphs and options are refused before any task", async () => {
  assert.throws(() => graph(""), { message: "Graph ID cannot be empty" });
  assert.throws(() => ExecutionGraph.fromTasks("g", [task("a"), task("a")]), {
    message: "Duplicate or empty graph Node ID: a",
  });
  assert.throws(() => ExecutionGraph.fromTasks("g", [task("a", ["x"], { reuse: 1 })]), {
    message: "Invalid graph callbacks: a",
  });
  const runtime = runtimeWith(echo);
  const tasks = [task("a", [], { bind: assert.fail })];
  const cases = [
    [[...tasks, ...tasks], {}, "Duplicate graph Node ID: a"],
    [[task("a", ["a"])], {}, "Unknown or cyclic dependency: a"],
    [tasks, { workers: { b: "w" } }, "Unknown graph Node binding: b"],
    [tasks, { workers: { a: "v" } }, "Worker v does not expose T.ECHO"],
    [tasks, { concurrency: 0 }, "Graph concurrency must be a positive integer"],
    [tasks, { signal: AbortSignal.abort(new Error("early")) }, "early"],
  ];
  for (const [tasks, options, message] of cases)
    await assert.rejects(runtime.run({ id: "g", tasks }, 0, options), { message });
  await assert.rejects(runtime.run(undefined, 0), TypeError);
});

test("any value passes by reference, under any id", async () => {
  const input = { signal: new AbortController().signal, callback() {} };
  input.self = input;
  let seen;
  const plan = graph()
    .node("__proto__", "T.ECHO", [], pass)
    .node("constructor", "T.ECHO", [], () => undefined)
    .node("a/b", "T.ECHO", ["constructor", "__proto__"], (_, outputs) => {
      seen = outputs;
    });
  const result = await runtimeWith(echo).run(plan, input);
  assert.deepEqual(Object.entries(seen), [
    ["constructor", undefined],
    ["__proto__", input],
  ]);
  assert.equal(Object.values(result)[0], input);
  assert.deepEqual(Object.keys(result), ["__proto__", "constructor", "a/b"]);
  assert.ok(
    Object.isFrozen(seen) && Object.isFrozen(result) && Object.getPrototypeOf(result) === null,
  );
  assert.deepEqual({ ...(await runtimeWith(echo).run(graph(), 0)) }, {});
});

test("tasks admitted together all bind before the first handler starts", async () => {
  const log = [];
  const runtime = runtimeWith({ "T.ECHO": async (id) => log.push(`run ${id}`) });
  const bind = function () {
    log.push(`bind ${this.id}`);
    return this.id;
  };
  const run = runtime.run(
    ExecutionGraph.fromTasks("g", [task("a", [], { bind }), task("b", [], { bind })]),
    0,
  );
  assert.deepEqual(log, []);
  await run;
  assert.deepEqual(log, ["bind a", "bind b", "run a", "run b"]);
});

test("the configured concurrency applies unless the run names its own", async () => {
  const config = loadRuntimeConfig({}, { runtime: { graphConcurrency: 1 } });
  const runtime = runtimeWith({ "T.OTHER": pass }, { config });
  runtime.register(worker(echo, { concurrency: 1 }));
  const plan = ExecutionGraph.fromTasks("g", [task("a"), task("b", ["a"]), task("c")]);
  assert.deepEqual(Object.keys(await runtime.run(plan, 0, { concurrency: undefined })), [
    "a",
    "c",
    "b",
  ]);
  await assert.rejects(runtime.run(plan, 0, { concurrency: 2 }), NoWorkerAvailableError);
});

test("the first error comes out as it is, once running tasks have settled", async () => {
  const slow = deferred();
  const log = [];
  const runtime = runtimeWith({
    "T.ECHO": async (id) => log.push(id === "slow" ? await slow.promise : id),
  });
  const tasks = [
    task("slow", [], { validateOutput: thrower("later") }),
    task("bad", [], { bind: thrower(undefined) }),
    task("sibling"),
    task("never", ["sibling"]),
  ];
  const run = runtime
    .run({ id: "g", tasks }, 0)
    .then(assert.fail, (error) => log.push(["rejected", error]));
  await nextTurn();
  slow.resolve("slow");
  await run;
  assert.deepEqual(log, ["sibling", "slow", ["rejected", undefined]]);
});

test("an abort reaches a nested call, and nothing later starts", async () => {
  const log = [];
  const runtime = runtimeWith({
    "T.ECHO": (id, { invoke }) => invoke("T.TOOL", id),
    "T.TOOL": async (id, { signal }) => {
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
      await nextTurn();
      log.push(`${id} settled`);
    },
  });
  const controller = new AbortController();
  const run = runtime.run({ id: "g", tasks: [task("a"), task("write", ["a"])] }, 0, controller);
  await nextTurn();
  controller.abort();
  await assert.rejects(run, same(controller.signal.reason));
  assert.deepEqual(log, ["a settled"]);
});

test("reuse replaces the call but not the validation, and bindingId shares a pin", async () => {
  const runtime = runtimeWith({ "T.ECHO": async () => "w" });
  runtime.register(worker({ "T.ECHO": async () => "pinned" }), "pinned");
  const validated = [];
  const tasks = [
    task("a", [], {
      reuse: () => ({ value: "kept" }),
      bind: assert.fail,
      validateOutput: (it) => validated.push(it),
    }),
    task("b", ["a"], { reuse: () => undefined, bindingId: "a" }),
  ];
  const result = await runtime.run({ id: "g", tasks }, 0, { workers: { a: "pinned" } });
  assert.deepEqual([{ ...result }, validated], [{ a: "kept", b: "pinned" }, ["kept"]]);
});

test("a chain of 20,000 tasks builds and runs", async () => {
  let chain = graph().node("0", "T.ECHO", [], pass);
  for (let n = 1; n < 20_000; n++)
    chain = chain.node(`${n}`, "T.ECHO", [`${n - 1}`], (_, outputs) => outputs[n - 1] + 1);
  assert.equal((await runtimeWith(echo).run(chain, 1))[19_999], 20_000);
});

test("a binder that throws stops a branch that runs in step with its own", async () => {
  const error = new Error("no input");
  const bound = [];
  const note = (id) => ({ bind: () => bound.push(id) });
  const tasks = [
    task("a"),
    task("x"),
    task("b", ["a"], { bind: thrower(error) }),
    task("y", ["x"], note("y")),
  ];
  await assert.rejects(runtimeWith(echo).run(ExecutionGraph.fromTasks("g", tasks), 0), same(error));
  assert.deepEqual(bound, []);
});

test("thousands of tasks that start together take their callbacks in order", async () => {
  const calls = [];
  const ids = Array.from({ length: 3000 }, (_, n) => `t${n}`);
  const hasReuse = (n) => n % 1400 === 0;
  const tasks = ids.map((id, n) =>
    task(id, [], {
      bind: () => calls.push(`bind ${id}`) && id,
      ...(hasReuse(n) && { reuse: () => void calls.push(`reuse ${id}`) }),
    }),
  );
  const outputs = await runtimeWith(echo).run(ExecutionGraph.fromTasks("g", tasks), 0);
  assert.deepEqual(Object.values(outputs), ids);
  assert.deepEqual(
    calls,
    ids.flatMap((id, n) => [...(hasReuse(n) ? [`reuse ${id}`] : []), `bind ${id}`]),
  );
});
