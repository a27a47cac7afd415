import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, harness, invalidAt, node, op, ref, repeating } from "../support/agent.mjs";
import { same, thrower } from "../support/runtime.mjs";

const AT = "/graphs/main/nodes/0/input";
const evaluate = async (expression, input) =>
  (
    await harness(agent({ nodes: [node("a", [], expression)] }, { config: { list: [1, 2] } })).run(
      input,
    )
  ).a;

class Point {
  x = 1;
}
const data = {
  list: [{ a: 1 }, 2],
  text: "😀",
  zero: 0,
  nothing: null,
  absent: undefined,
  point: new Point(),
};

test("expressions give their values", async () => {
  const cases = [
    [{ $literal: { $ref: "x" } }, { $ref: "x" }],
    [
      [ref("input.list.0.a"), ref("input.list.length"), ref("config.list.1")],
      [1, 2, 2],
    ],
    [
      [ref("input.zero", 9), ref("input.nothing", 9), ref("input.zero", op("first", []))],
      [0, null, 0],
    ],
    [
      ["list.01", "text.length", "absent", "toString", "nothing.a"].map((path) =>
        ref(`input.${path}`, 9),
      ),
      [9, 9, 9, 9, 9],
    ],
    [
      {
        $map: {
          items: [[5], [6, 7]],
          value: { $map: { items: ref("item"), value: [ref("index"), ref("item")] } },
        },
      },
      [
        [[0, 5]],
        [
          [0, 6],
          [1, 7],
        ],
      ],
    ],
    [
      [
        op("eq", { a: 1, b: [] }, { b: [], a: 1 }),
        op("eq", 0, -0),
        op("ne", 1, "1"),
        op("eq", ref("input.point"), { x: 1 }),
      ],
      [true, false, true, true],
    ],
    [["lt", "lte", "gt", "gte"].map((name) => op(name, 1, 1)), [false, true, false, true]],
    [
      [op("add", 0.1, 0.2), op("subtract", 1, 3)],
      [0.1 + 0.2, -2],
    ],
    [
      [
        op("and", false, "unchecked"),
        op("or", true, ref("input.no")),
        op("and", true, op("not", true)),
      ],
      [false, true, false],
    ],
    [
      [op("length", ref("input.text")), op("length", ref("input.list")), op("isEmpty", [])],
      [2, 2, true],
    ],
    [
      [
        op("first", ref("input.list")),
        op("at", ref("input.list"), 1),
        op("dropFirst", [1, 2]),
        op("dropFirst", []),
      ],
      [{ a: 1 }, 2, [2], []],
    ],
    [
      [op("append", ref("config.list"), [3]), op("concat", ref("config.list"), [3])],
      [
        [1, 2, [3]],
        [1, 2, 3],
      ],
    ],
  ];
  for (const [expression, expected] of cases)
    assert.deepEqual(await evaluate(expression, data), expected);
  const merged = await evaluate(op("merge", { b: 1, a: 1 }, { c: 2, b: 2, 7: 2 }));
  assert.equal(JSON.stringify(merged), '{"7":2,"b":2,"a":1,"c":2}');
});

test("a failing expression is reported at its place", async () => {
  const cases = [
    [ref("input.absent"), "missing reference input.absent"],
    [{ $map: { items: {}, value: 1 } }, "expected an array"],
    [op("lt", "a", "b"), "expected a finite number"],
    [op("add", 1e308, 1e308), "expected a finite number"],
    [op("or", false, 1), "condition must return a boolean"],
    [op("isEmpty", ""), "expected an array"],
    [op("concat", [], "a"), "expected an array"],
    [op("first", []), "empty array"],
    [op("at", [1], 0.5), "array index out of bounds"],
    [op("merge", {}, []), "expected an object"],
  ];
  for (const [expression, message] of cases) {
    const diagnostic = { code: "INVALID_VALUE", path: AT, message, graphId: "main" };
    await assert.rejects(evaluate(expression, data), { diagnostic });
  }
});

test("a reference is a structured clone of just the part that it names", async () => {
  const part = {
    date: new Date(0),
    map: new Map([[1, 2n]]),
    bytes: new Uint8Array(2),
    nan: Number.NaN,
    point: new Point(),
  };
  part.self = part;
  const copy = await evaluate(ref("input.part"), { part, uncloneable() {} });
  assert.deepEqual(copy, structuredClone(part));
  assert.ok(copy !== part && copy.self === copy);
  await assert.rejects(evaluate(ref("input"), { uncloneable() {} }), { name: "DataCloneError" });
  const [first, second] = await evaluate([ref("input"), ref("input")], [{}]);
  assert.notEqual(first[0], second[0]);
});

test("a throwing getter and a very deep input fail only their run", async () => {
  const trap = Object.defineProperty({}, "a", { get: thrower("mine"), enumerable: true });
  await assert.rejects(evaluate(ref("input.a"), trap), same("mine"));
  await assert.rejects(evaluate(ref("input"), trap), same("mine"));
  const deep = Array.from({ length: 100_000 }).reduce((value) => [value], 0);
  await assert.rejects(evaluate(ref("input"), deep), RangeError);
});

test("a Worker that changes its input affects nobody else", async () => {
  const input = { from: "host", list: [] };
  const everything = [ref("input.list"), ref("input.kept"), ref("config.list"), { $literal: [] }];
  const definition = agent(
    { nodes: [node("a", [], everything, { type: "T.SPOIL" })] },
    {
      config: { list: [] },
      loop: repeating({
        state: { kept: ref("input.list") },
        input: { list: ref("input.list"), kept: ref("state.kept") },
        maxIterations: 2,
      }),
    },
  );
  const lengths = [];
  const spoil = (lists) => lengths.push(...lists.map((list) => list.push("spoiled")));
  await assert.rejects(
    harness(definition, { nodes: { "T.SPOIL": spoil } }).run(input),
    /limit reached/,
  );
  assert.deepEqual([lengths, input.list], [new Array(8).fill(1), []]);
});

test("a Worker that returns one changing object gives a value for each time", async () => {
  const shared = { n: 0 };
  const loop = repeating({
    state: { seen: [] },
    assign: { seen: op("append", ref("state.seen"), ref("result.a")) },
    until: op("eq", ref("result.a.n"), 3),
  });
  const change = () => Object.assign(shared, { n: shared.n + 1 });
  const { run } = harness(agent({ nodes: [node("a")] }, { loop }), { nodes: { "T.ECHO": change } });
  assert.deepEqual(await run(), { seen: [{ n: 1 }, { n: 2 }, { n: 3 }] });
});

test("a value that would grow without bound is refused", async () => {
  const tooLarge = {
    name: "AgentValidationError",
    message: /the value would exceed 1000 levels or 10000000 values/,
  };
  for (const grown of [
    [ref("state.x"), ref("state.x")],
    [ref("state.x")],
    op("append", ref("state.x"), ref("state.x")),
  ]) {
    const loop = repeating({ state: { x: [] }, assign: { x: grown }, maxIterations: 1e6 });
    await assert.rejects(harness(agent({ nodes: [node("a")] }, { loop })).run(), tooLarge);
  }
  const cube = [1, 2, 3].reduce(
    (value) => ({ $map: { items: { $literal: new Array(1000).fill(0) }, value } }),
    0,
  );
  await assert.rejects(
    evaluate(cube),
    invalidAt(
      `${AT}/$map/value/$map/value`,
      "the value would exceed 1000 levels or 10000000 values",
    ),
  );
});
