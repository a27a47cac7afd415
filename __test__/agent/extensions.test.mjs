// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are templates of agent.json.
import assert from "node:assert/strict";
import { test } from "node:test";
import { agentSchema, failedNode, validateAgent } from "@codesoul-co/ditto";
import Ajv from "ajv/dist/2020.js";
import { agent, call, harness, invalidAt, node, op, ref, repeating } from "../support/agent.mjs";
import { nextTurn, same, thrower } from "../support/runtime.mjs";

const N = "/graphs/main/nodes/0";
const single = (input, extra) =>
  agent({ nodes: [node("a", [], input, extra)], output: ref("nodes.a") });
const evaluate = (expression, input) => harness(single(expression)).run(input);
const passesSchema = new Ajv({ strict: false }).compile(agentSchema);
const each = (extra, concurrency) =>
  single([ref("index"), ref("item")], {
    forEach: { items: ref("input"), ...(concurrency && { concurrency }) },
    ...extra,
  });

test("the further expressions give their values", async () => {
  const input = { name: "${input.n}", n: 2, list: [{ a: 1 }, "x", null] };
  const cases = [
    [
      [op("if", true, 1, ref("input.no")), op("if", false, op("first", []), ref("input.list.0"))],
      [1, { a: 1 }],
    ],
    [
      [op("multiply", 3, 4), op("divide", 1, 4)],
      [12, 0.25],
    ],
    [{ $filter: { items: ref("input.list"), when: op("ne", ref("index"), 1) } }, [{ a: 1 }, null]],
    [
      { $template: "${input.name} x${input.n} ${input.list} $5 $${kept}" },
      '${input.n} x2 [{"a":1},"x",null] $5 ${kept}',
    ],
    [
      [op("join", ref("input.list"), ", "), op("join", [], "-")],
      ['{"a":1}, x, null', ""],
    ],
    [
      [
        op("contains", "abc", "bc"),
        op("contains", ref("input.list"), { a: 1 }),
        op("contains", ["1"], 1),
      ],
      [true, true, false],
    ],
    [
      [op("parseJson", '{"__proto__":[1]}'), op("stringifyJson", ref("input.list"))],
      [JSON.parse('{"__proto__":[1]}'), '[{"a":1},"x",null]'],
    ],
  ];
  for (const [expression, expected] of cases) {
    assert.deepEqual(await evaluate(expression, input), expected);
    assert.ok(passesSchema(single(expression)));
  }
});

test("the further expressions fail at their places", async () => {
  const cases = [
    [op("if", 1, 1, 1), "", "condition must return a boolean"],
    [op("divide", 1, 0), "", "expected a finite number"],
    [{ $filter: { items: [1], when: ref("item") } }, "", "condition must return a boolean"],
    [{ $template: "${input.no}" }, "/$template", "missing reference input.no"],
    [op("contains", "a", 1), "", "expected a string"],
    [op("parseJson", '{"secret"'), "", "invalid JSON at byte 9"],
  ];
  for (const [expression, path, message] of cases)
    await assert.rejects(evaluate(expression, {}), invalidAt(`${N}/input${path}`, message));
});

test("text that would grow without bound is refused", async () => {
  const loop = repeating({
    state: { text: "ab" },
    assign: { text: { $template: "${state.text}${state.text}" } },
    maxIterations: 99,
  });
  await assert.rejects(
    harness(agent({ nodes: [node("a")] }, { loop })).run(),
    /the value would exceed/,
  );
  const many = { $map: { items: { $literal: new Array(10_000).fill(0) }, value: ref("input") } };
  for (const expression of [op("join", many, ""), op("stringifyJson", many)]) {
    await assert.rejects(evaluate(expression, "x".repeat(1e6)), /would exceed|too large/);
  }
});

test("the compiler and the schema refuse malformed extensions", () => {
  const cases = [
    [{ retry: { maxAttempts: 0 } }, "/retry/maxAttempts", "expected a positive integer"],
    [
      { retry: { maxAttempts: 2, delayMs: -1 } },
      "/retry/delayMs",
      "expected milliseconds from 0 to 2147483647",
    ],
    [{ timeoutMs: 2 ** 31 }, "/timeoutMs", "expected milliseconds from 1 to 2147483647"],
    [{ forEach: {} }, "/forEach/items", "items is required"],
    [{ idempotent: "yes" }, "/idempotent", "expected a boolean"],
    [{ join: "first" }, "/join", "join must be all or any"],
    [{ input: { $template: 1 } }, "/input/$template", "expected a string"],
  ];
  for (const [extra, path, message] of cases) {
    assert.deepEqual(
      validateAgent(single(0, extra)).map((it) => [it.path, it.message]),
      [[N + path, message]],
    );
    assert.equal(passesSchema(single(0, extra)), false, path);
  }
  assert.match(validateAgent(single({ $template: "${input" }))[0].message, /is not closed/);
  const retriedCall = agent({ nodes: [{ ...call("c", "main"), retry: { maxAttempts: 2 } }] });
  assert.deepEqual(
    [validateAgent(retriedCall)[0].message, passesSchema(retriedCall)],
    ["retry belongs on a node, not a subgraph", false],
  );
  assert.ok(
    passesSchema(
      each({ retry: { maxAttempts: 2 }, timeoutMs: 1, idempotent: true, join: "any" }, 2),
    ),
  );
});

test("retry repeats a throw or a failed require with a fresh input, and then gives up", async () => {
  const definition = (maxAttempts) =>
    single([], { retry: { maxAttempts, delayMs: 1 }, require: { path: "status", equals: "ok" } });
  const flaky = () => {
    const answers = [
      thrower(new Error("down")),
      () => ({ status: "busy" }),
      (input) => ({ status: "ok", input }),
    ];
    return { nodes: { "T.ECHO": (input) => input.push("used") && answers.shift()(input) } };
  };
  assert.deepEqual(await harness(definition(3), flaky()).run(), { status: "ok", input: ["used"] });
  const error = await harness(definition(2), flaky())
    .run()
    .catch((it) => it);
  assert.deepEqual(failedNode(error), {
    graphId: "main",
    nodeId: "a",
    node: "T.ECHO",
    output: { status: "busy" },
  });
});

test("an abort ends the pause between attempts", async () => {
  const controller = new AbortController();
  const { run, ran } = harness(
    single(0, { retry: { maxAttempts: 9, delayMs: 1e9, maxDelayMs: 1e9 } }),
    { nodes: { "T.ECHO": thrower("down") } },
  );
  const running = run(null, controller);
  await nextTurn();
  controller.abort("stop");
  await assert.rejects(running, same("stop"));
  assert.deepEqual(ran, ["a"]);
});

test("timeoutMs aborts an idempotent attempt without waiting for it, and can be retried", async () => {
  const signals = [];
  const nodes = {
    "T.ECHO": (_, { signal }) => (signals.push(signal) < 3 ? new Promise(() => {}) : "in time"),
  };
  await assert.rejects(harness(single(0, { timeoutMs: 1, idempotent: true }), { nodes }).run(), {
    name: "TimeoutError",
    message: "Node timed out after 1 ms",
  });
  assert.equal(
    await harness(
      single(0, { timeoutMs: 20, idempotent: true, retry: { maxAttempts: 2, delayMs: 0 } }),
      {
        nodes,
      },
    ).run(),
    "in time",
  );
  assert.deepEqual(
    signals.map((it) => it.aborted),
    [true, true, false],
  );
});

test("forEach keeps to its concurrency, and gives results in order", async () => {
  let [running, most] = [0, 0];
  const slowFirst = async ([index, item]) => {
    most = Math.max(most, ++running);
    for (let turns = index; turns < 5; turns++) await nextTurn();
    running--;
    return item;
  };
  const { run, ran, compiled, runtime } = harness(each({}, 2), { nodes: { "T.ECHO": slowFirst } });
  assert.deepEqual(
    [await run([..."abcde"]), most, ran],
    [[..."abcde"], 2, ["a[0]", "a[1]", "a[2]", "a[3]", "a[4]"]],
  );
  assert.deepEqual([await run([]), await runtime.loop(compiled.plan, ["x"])], [[], ["x"]]);
  await assert.rejects(run("text"), invalidAt(`${N}/forEach/items`, "expected an array"));
});

test("after an element fails no more start, and the running ones are waited for", async () => {
  const log = [];
  const nodes = {
    "T.ECHO": async ([, item]) => ({
      ok: item === "bad" ? false : log.push(await nextTurn().then(() => item)) > 0,
    }),
  };
  const { run } = harness(each({ require: { path: "ok", equals: true } }, 2), { nodes });
  const error = await run(["slow", "bad", "never"]).catch((it) => it);
  assert.deepEqual([log, failedNode(error).nodeId], [["slow"], "a[1]"]);
});

test("a join of any runs when one branch did, and sees only the branches that reached it", async () => {
  const branch = (to) => ({ from: "@input", to, when: op("contains", ref("input"), to) });
  const main = {
    nodes: [
      node("a", [], ref("input.0")),
      call("b", "child", [], ref("input")),
      node("join", ["a", "b"], [ref("nodes.a", "no a"), ref("nodes.b")], { join: "any" }),
    ],
    conditions: [
      branch("a"),
      branch("b"),
      { from: "a", to: "join", when: op("ne", ref("result"), "shut") },
    ],
    output: ref("nodes.join", "skipped"),
  };
  const { run, runtime, compiled } = harness(
    agent(main, { graphs: { child: { nodes: [node("x")], output: ref("nodes.x") } } }),
  );
  const cases = [
    [["a"], ["a", null]],
    [["b"], ["no a", "x"]],
    [
      ["shut", "a", "b"],
      ["no a", "x"],
    ],
    [["shut", "a"], "skipped"],
    [[], "skipped"],
  ];
  for (const [input, expected] of cases)
    assert.deepEqual(
      [await run(input), await runtime.loop(compiled.plan, input)],
      [expected, expected],
    );
});

test("validateAgent with all reports each independent problem, with hints", () => {
  const nodes = [
    { id: "prepare", type: "ECHO", input: [ref("inptu"), op("apend", [], 1)], retyr: 1 },
    node("second", ["prepar"], { $tempalte: "" }),
    call("third", "chlid"),
  ];
  const loop = { ...repeating({}), entry: "S" };
  const source = {
    ...agent(
      { nodes, output: ref("nodes.secnod") },
      { graphs: { child: { nodes: [node("x")] } }, loop },
    ),
    version: 2,
  };
  const problems = validateAgent(source, { all: true });
  assert.deepEqual(
    problems.map(({ path, hint }) => [path.replace("/graphs/main", ""), hint?.match(/"(.*)"/)[1]]),
    [
      ["/version", undefined],
      ["/nodes/0/retyr", "retry"],
      ["/nodes/0/input/0/$ref", "input"],
      ["/nodes/0/input/1", "append"],
      ["/nodes/0/type", undefined],
      ["/nodes/1/input", "$template"],
      ["/nodes/2/graph", "child"],
      ["/nodes/1/dependsOn", "prepare"],
      ["/output/$ref", "second"],
      ["/loop/entry", "s"],
    ],
  );
  assert.deepEqual([problems[0], problems[1].nodeId], [validateAgent(source)[0], "prepare"]);
  assert.deepEqual(validateAgent(single(0), { all: true }), []);
  assert.equal(validateAgent(single(new Array(5000).fill(ref("no"))), { all: true }).length, 200);
});

test("once a Node has failed the run, the others start no more elements or attempts", async () => {
  const nodes = [
    node("each", [], ref("item"), { forEach: { items: [1, 2, 3], concurrency: 1 } }),
    node("again", [], "again", {
      retry: { maxAttempts: 9, delayMs: 600_000, maxDelayMs: 600_000 },
    }),
    node("fatal"),
  ];
  const fatal = new Error("fatal");
  const answer = async (input) => {
    if (input === "again") throw new Error(input);
    await nextTurn();
    return input === "fatal" ? thrower(fatal)() : nextTurn();
  };
  const { run, ran } = harness(agent({ nodes }), { nodes: { "T.ECHO": answer } });
  await assert.rejects(run(), same(fatal));
  assert.deepEqual(
    [ran.sort(), failedNode(fatal).nodeId],
    [["again", "each[0]", "fatal"], "fatal"],
  );
});

test("once an element has failed for good, the others are not tried again", async () => {
  const definition = single(ref("item"), {
    forEach: { items: ["quick", "slow"], concurrency: 2 },
    retry: { maxAttempts: 2, delayMs: 0 },
  });
  const answer = async (input) => {
    while (input === "slow" && ran.length < 3) await nextTurn();
    throw input;
  };
  const { run, ran } = harness(definition, { nodes: { "T.ECHO": answer } });
  await assert.rejects(run(), same("quick"));
  assert.deepEqual(ran, ["a[0]", "a[1]", "a[0]"]);
});
