import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  compileAgent,
  createAgent,
  createContextWorker,
  createRuntimeServices,
} from "@codesoul-co/ditto";
import { agent, call, harness, invalidAt, node, op, ref, repeating } from "../support/agent.mjs";
import { config, deferred, echo, nextTurn, same, thrower, worker } from "../support/runtime.mjs";

const main = { nodes: [node("a", [], ref("input"))], output: ref("nodes.a") };
const counting = (extra) =>
  agent(main, {
    loop: repeating({
      state: { n: 0 },
      input: ref("state.n"),
      assign: { n: op("add", ref("result"), 1) },
      ...extra,
    }),
  });
const reaches = (limit) => op("gte", ref("state.n"), limit);

test("the example definition runs", async () => {
  const definition = JSON.parse(
    readFileSync(new URL("../../agent_example.json", import.meta.url), "utf8"),
  );
  const { run, close } = await createAgent(definition, {
    config,
    workers: { context: createContextWorker() },
  });
  assert.equal(await run("Hello Ditto"), "Hello Ditto");
  await close();
});

test("a Context is a private mutable copy for the host, whether Worker or caller", async () => {
  const load = { id: "a", type: "CONTEXT.LOAD", input: { sources: [{ id: "x", content: ["y"] }] } };
  const definition = agent(
    { nodes: [call("c", "child"), node("z", ["c"], ref("nodes.c"))] },
    { graphs: { child: { nodes: [load], output: ref("nodes.a") } } },
  );
  const { run } = await createAgent(definition, {
    config,
    workers: { context: createContextWorker(), echo: worker(echo) },
  });
  const { c, z } = await run(null);
  z.items[0].content.push("z");
  c.items[0].content.push("c");
  assert.deepEqual(
    [z.items[0].content, c.items[0].content],
    [
      ["y", "z"],
      ["y", "c"],
    ],
  );
});

test("the compiled definition is a frozen copy", () => {
  const source = agent(main);
  const compiled = compileAgent(source);
  source.id = "changed";
  assert.deepEqual(compiled.definition, agent(main));
  assert.ok(
    [compiled, compiled.definition.graphs.main.nodes[0], compiled.graphs, compiled.plan].every(
      Object.isFrozen,
    ),
  );
  assert.ok(!Object.isFrozen(main));
  assert.equal(compiled.plan.plan(0).next().value.graph, compiled.graphs.main);
});

test("an Agent still runs after more have been compiled than the core keeps", async () => {
  const { run } = harness(agent(main));
  for (let count = 0; count < 1100; count++) compileAgent(agent(main));
  assert.equal(await run("still"), "still");
});

test("the Loop may use exactly its budget", async () => {
  assert.deepEqual(await harness(counting({ until: reaches(8) })).run(), { n: 8 });
  assert.deepEqual(await harness(counting({ while: op("not", reaches(8)) })).run(), { n: 8 });
  await assert.rejects(harness(counting({ until: reaches(9) })).run(), {
    name: "Error",
    message: "Loop iteration limit reached",
  });
});

test("assign reads the old state, transitions the new, and output both with the reason", async () => {
  const output = [ref("state"), ref("result"), ref("termination.reason")];
  const assign = {
    a: ref("state.b"),
    b: ref("state.a"),
    list: op("append", ref("state.list"), 1),
    before: ref("state.list"),
  };
  const loop = repeating({
    state: { a: 1, b: 2, list: [] },
    assign,
    until: op("eq", ref("state.a"), 2),
    output,
  });
  assert.deepEqual(await harness(agent(main, { loop })).run("in"), [
    { a: 2, b: 1, list: [1], before: [] },
    "in",
    "done",
  ]);
  const { run, compiled } = harness(agent(main, { loop: repeating({ while: false, output }) }));
  assert.deepEqual(await run(0, { onBoundary: assert.fail }), [{}, null, "completed"]);
  assert.equal(compiled.plan.plan(0).next().done, true);
});

test("a Loop's own expressions fail at their places", async () => {
  const cases = [
    [{ state: [] }, "/loop/state", "expected an object"],
    [{ while: 1 }, "/loop/while", "condition must return a boolean"],
    [{ until: 1 }, "/loop/steps/s/transitions", "condition must return a boolean"],
  ];
  for (const [change, path, message] of cases)
    await assert.rejects(harness(counting(change)).run(), invalidAt(path, message));
});

test("hooks see each Graph and boundary, as methods, and may patch the state", async () => {
  class Hooks {
    executionId = "job";
    seen = [];
    onGraph(event) {
      this.seen.push(event);
    }
    async onBoundary(boundary) {
      this.seen.push(boundary);
      return { update: { n: 5, "any key": [] } };
    }
  }
  const hooks = new Hooks();
  const scopes = [];
  const nodes = { "T.ECHO": (n, { execution }) => scopes.push(execution) && n };
  assert.deepEqual(await harness(counting({ until: reaches(5) }), { nodes }).run(null, hooks), {
    n: 5,
    "any key": [],
  });
  const event = { loopId: "test", iteration: 0, graphId: "main", nodes: ["a"] };
  assert.deepEqual(hooks.seen, [
    { ...event, status: "started" },
    { ...event, status: "completed" },
    { id: "job:1", iteration: 1, step: "s", state: { n: 1 }, result: 0 },
  ]);
  assert.ok(Object.isFrozen(hooks.seen[2].state));
  assert.deepEqual(scopes, [
    { graphId: "main", runId: '["job",0]', nodeId: "a", executionId: "job" },
  ]);
});

test("bad decisions and options are refused", async () => {
  const { run } = harness(agent(main));
  const cases = [
    [null, invalidAt("/boundary", "expected an object")],
    [{ stop: true }, invalidAt("/boundary/stop", "unknown field stop")],
    [{ pause: 1 }, invalidAt("/boundary/pause", "condition must return a boolean")],
    [{ pause: true }, { message: "Pausing requires an Agent stateCheckpoint" }],
    [{ update: { a: undefined } }, invalidAt("/a", "expected acyclic JSON")],
    [{ update: [] }, invalidAt("/boundary/update", "expected an object")],
  ];
  for (const [decision, expected] of cases)
    await assert.rejects(run(0, { onBoundary: () => decision }), expected);
  await assert.rejects(
    run({ at: new Date() }, { onBoundary() {} }),
    invalidAt("/at", "expected plain JSON objects"),
  );
  await assert.rejects(
    run(0, { checkpoint: undefined }),
    /Agent \/checkpoint: use stateCheckpoint/,
  );
  await assert.rejects(run(0, { concurrency: 0 }), {
    message: "Graph concurrency must be a positive integer",
  });
  await assert.rejects(
    run(0, { workers: { main: { b: "w" } } }),
    invalidAt("/deployment/bindings/main/b", "unknown node main/b"),
  );
});

test("errors keep their identity, and an abort wins over a failed Graph", async () => {
  const controller = new AbortController();
  const statuses = [];
  const fail = (abort) => thrower(abort ? controller.abort("stop") : "mine")();
  const { run } = harness(agent(main), { nodes: { "T.ECHO": fail } });
  await assert.rejects(
    run(false, { onGraph: (event) => statuses.push(event.status) }),
    same("mine"),
  );
  assert.deepEqual(statuses, ["started", "failed"]);
  await assert.rejects(run(true, { signal: controller.signal }), same("stop"));
  const late = new AbortController();
  await assert.rejects(
    harness(agent(main)).run(0, { signal: late.signal, onBoundary: () => late.abort("late") }),
    same("late"),
  );
});

test("runGraph runs and preflights one Graph only", async () => {
  const { compiled, runtime, run } = harness(
    agent({ nodes: [node("a", [], 0, { type: "T.NONE" })] }, { graphs: { child: main } }),
  );
  assert.equal(await compiled.runGraph("child", runtime, "in"), "in");
  await assert.rejects(
    compiled.runGraph("toString", runtime, 0),
    invalidAt("/graphs", "unknown Graph toString"),
  );
  await assert.rejects(
    compiled.runGraph("child", runtime, 0, { workers: { a: "v" } }),
    /exposes T.ECHO at v$/,
  );
  const message = "no registered Worker exposes T.NONE";
  await assert.rejects(run(), {
    diagnostic: {
      code: "WORKER_BINDING",
      path: "/deployment/bindings/main/a",
      message,
      graphId: "main",
      nodeId: "a",
    },
  });
});

test("createAgent registers what the deployment selects, with the services that it names", async () => {
  const [profile, own] = [1, 2].map(() => createRuntimeServices({ config }));
  const definition = worker({ "T.ECHO": async (_, { services }) => services });
  const workers = [
    { id: "p", use: "e", services: "profile" },
    { id: "o", use: "e" },
  ];
  const source = agent(
    { nodes: [node("a"), node("b")] },
    { deployment: { workers, bindings: { main: { a: "p", b: "o" } } } },
  );
  const registry = {
    e: { definition, services: own },
    unused: { ...definition, instantiate: assert.fail },
  };
  const { run } = await createAgent(source, {
    config,
    workers: registry,
    serviceProfiles: { profile },
  });
  const { a, b } = await run(null, { workers: { main: { a: "o" } } });
  assert.ok(a === profile && b === own);

  const at = "/deployment/workers";
  await assert.rejects(
    createAgent(source, { workers: registry }),
    invalidAt(at, "unknown host services profile"),
  );
  await assert.rejects(
    createAgent(source, { workers: Object.create(registry) }),
    invalidAt(at, "unknown host Worker definition"),
  );
  await assert.rejects(
    createAgent(agent(main), { workers: { "a b": definition } }),
    /expected an identifier/,
  );
  await assert.rejects(
    createAgent(agent(main), { workers: {} }),
    /no registered Worker exposes T.ECHO$/,
  );
  await assert.rejects(createAgent(agent(main)), TypeError);
});

test("a Worker that cannot start disposes those before it", async () => {
  const disposed = [];
  const workers = {
    a: worker(echo, { dispose: () => thrower(disposed.push("a"))() }),
    b: worker(echo, { resources: thrower("broken") }),
  };
  await assert.rejects(createAgent(agent(main), { config, workers }), same("broken"));
  assert.deepEqual(disposed, ["a"]);
});

test("close waits for a run through its boundaries and later Graphs", async () => {
  const { run, close } = await createAgent(counting({ until: reaches(2) }), {
    config,
    workers: { w: worker(echo) },
  });
  const release = deferred();
  const running = run(null, { onBoundary: () => release.promise });
  await nextTurn();
  const closing = close();
  await assert.rejects(run(null), { message: "Runtime is closed" });
  release.resolve();
  assert.deepEqual(await running, { n: 2 });
  await closing;
  await assert.rejects(run(null), /no registered Worker exposes/);
});
