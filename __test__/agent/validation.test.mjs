import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import vm from "node:vm";
import { AgentValidationError, agentSchema, compileAgent, validateAgent } from "@codesoul-co/ditto";
import Ajv from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { agent, call, node, op, ref, repeating } from "../support/agent.mjs";
import { same, thrower } from "../support/runtime.mjs";

const G = "/graphs/main";
const N = `${G}/nodes/0`;
const S = "/loop/steps/s";
const IDENTIFIER = "expected an identifier (letters, digits, underscore or hyphen)";

const simple = (extra) => agent({ nodes: [node("a")] }, extra);
const withNode = (change) => agent({ nodes: [{ ...node("a"), ...change }] });
const withInput = (input) => withNode({ input });
const withGraph = (change) =>
  agent({ nodes: [node("a"), node("b", ["a"]), node("c", ["b"])], ...change });
const withLoop = (change) => simple({ loop: { ...repeating({}), ...change } });
const withStep = (change) => withLoop({ steps: { s: { ...repeating({}).steps.s, ...change } } });
const range = (entry, end, maxIterations = 2) => ({ entry, end, maxIterations });
const gate = (from, to, when = true) => ({ from, to, when });
const nested = (depth, inner = 0) =>
  Array.from({ length: depth }).reduce((value) => [value], inner);
const nodes = (count) =>
  Array.from({ length: count }, (_, n) => ({ id: `n${n}`, type: "A.B", input: 0 }));
const cyclic = {};
cyclic.self = cyclic;

/** What the schema can see as well. */
const localFaults = [
  [null, "", "expected an object"],
  [simple({ "a/b": 1 }), "/a~1b", "unknown field a/b", "UNKNOWN_FIELD"],
  [simple({ config: { constructor: 1 } }), "/config/constructor", "forbidden key constructor"],
  [simple({ $schema: 1 }), "/$schema", "expected a string"],
  [simple({ version: "1" }), "/version", "expected 1"],
  [simple({ id: "1a" }), "/id", IDENTIFIER],
  [simple({ deployment: null }), "/deployment", "expected an object"],
  [
    simple({ deployment: { bindings: { main: { a: "a b" } } } }),
    "/deployment/bindings/main",
    IDENTIFIER,
  ],
  [simple({ deployment: { workers: {} } }), "/deployment/workers", "expected an array"],
  [simple({ deployment: { workers: [{ id: "a" }] } }), "/deployment/workers/0/use", IDENTIFIER],
  [
    simple({ entry: "main", loop: repeating({}) }),
    "/entry",
    "entry must be main and cannot accompany loop",
  ],
  [{ version: 1, id: "a", graphs: {} }, "/graphs", "a main Graph is required"],
  [agent({ nodes: [] }), `${G}/nodes`, "nodes must be a nonempty array"],
  [withNode({ id: "prototype", extra: 1 }), `${N}/id`, IDENTIFIER],
  [withNode({ kind: "task" }), N, "invalid kind"],
  [withNode({ dependsOn: null }), `${N}/dependsOn`, "dependsOn must be an array"],
  [withNode({ dependsOn: ["b", "b"] }), `${N}/dependsOn`, "duplicate dependency"],
  [agent({ nodes: [{ id: "a", type: "A.B" }] }), `${N}/input`, "input is required"],
  [withNode({ kind: "subgraph", graph: "main" }), N, "subgraphs accept graph, not type or require"],
  [withNode({ type: "ECHO" }), `${N}/type`, "expected a qualified Node type"],
  [withNode({ graph: "main" }), `${N}/type`, "expected a qualified Node type"],
  [withNode({ require: { path: "a" } }), `${N}/require/equals`, "require.equals is required"],
  [
    withNode({ require: { path: "a..b", equals: 1 } }),
    `${N}/require/path`,
    "invalid reference path",
  ],
  [withInput({ $if: 1 }), `${N}/input`, "unknown expression $if; use $literal for literal data"],
  [
    withInput({ $op: "not", $ref: "input" }),
    `${N}/input/$op`,
    "unknown field $op",
    "UNKNOWN_FIELD",
  ],
  [withInput([ref("")]), `${N}/input/0/$ref`, "expected a reference path"],
  [withInput(ref("input.__proto__")), `${N}/input/$ref`, "invalid reference path"],
  [withInput({ $map: { items: [] } }), `${N}/input`, "$map requires items and value"],
  [
    withInput(op("add", 1)),
    `${N}/input`,
    "unknown operator or invalid argument count",
    "INVALID_EXPRESSION",
  ],
  [
    withInput(op(["add"], 1, 1)),
    `${N}/input`,
    "unknown operator or invalid argument count",
    "INVALID_EXPRESSION",
  ],
  [withGraph({ loops: {} }), `${G}/loops`, "loops must be an array"],
  [
    withGraph({ loops: [range("a", "b", 0)] }),
    `${G}/loops/0/maxIterations`,
    "expected a positive integer",
  ],
  [
    withGraph({ conditions: [gate("@output", "b")] }),
    `${G}/conditions/0`,
    "condition must name an existing connection",
  ],
  [withGraph({ conditions: [{ from: "a", to: "b" }] }), `${G}/conditions/0`, "when is required"],
  [simple({ loop: { entry: "s", maxIterations: 1 } }), "/loop", "state is required"],
  [withLoop({ steps: {} }), "/loop/entry", "unknown step"],
  [withStep({ assign: { ok: op("x"), "a b": 1 } }), `${S}/assign/a b`, IDENTIFIER],
  [withStep({ transitions: [] }), `${S}/transitions`, "transitions must be nonempty"],
  [
    withStep({ transitions: [{ next: "s", end: "e" }] }),
    `${S}/transitions/0`,
    "transition needs exactly one of next and end",
  ],
];

const otherFaults = [
  [simple({ config: { a: undefined } }), "/config/a", "expected acyclic JSON"],
  [simple({ config: new Array(1e9) }), "/config/0", "expected acyclic JSON"],
  [simple({ config: [Number.NaN] }), "/config/0", "expected acyclic JSON"],
  [simple({ config: cyclic }), "/config/self", "expected acyclic JSON"],
  [simple({ config: new Date() }), "/config", "expected plain JSON objects"],
  [
    simple({ config: nested(100_000) }),
    `/config${"/0".repeat(64)}`,
    "JSON size/depth limit exceeded",
    "LIMIT_EXCEEDED",
  ],
  [new Array(100_000).fill(0), "/99999", "JSON size/depth limit exceeded", "LIMIT_EXCEEDED"],
  [
    simple({
      deployment: {
        workers: [
          { id: "a", use: "a" },
          { id: "a", use: "b" },
        ],
      },
    }),
    "/deployment/workers/1/id",
    "duplicate Worker ID",
  ],
  [
    agent({ nodes: [node("a"), node("a")] }),
    `${G}/nodes/1/id`,
    "duplicate node ID",
    "DUPLICATE_NODE",
  ],
  [agent({ nodes: [call("a", "x")] }), `${N}/graph`, "unknown subgraph x", "UNKNOWN_GRAPH"],
  [withNode({ dependsOn: ["x"] }), `${N}/dependsOn`, "unknown dependency x", "UNKNOWN_NODE"],
  [
    withNode({ dependsOn: ["a"] }),
    `${G}/nodes`,
    "cyclic dependency; use Loop for cycles",
    "CYCLIC_GRAPH",
  ],
  [
    withInput(ref("input", ref("state"))),
    `${N}/input/default/$ref`,
    "unknown reference root state",
    "INVALID_REFERENCE",
  ],
  [
    withInput({ $map: { items: ref("item"), value: 1 } }),
    `${N}/input/$map/items/$ref`,
    "unknown reference root item",
    "INVALID_REFERENCE",
  ],
  [
    withInput(ref("nodes.a")),
    `${N}/input/$ref`,
    "node references must name a declared dependency",
    "INVALID_REFERENCE",
  ],
  [
    agent({ nodes: [call("a", "main")] }),
    G,
    "recursive or excessively nested subgraph",
    "CYCLIC_GRAPH",
  ],
  [
    agent({ nodes: nodes(20_000) }, { graphs: { more: { nodes: nodes(1) } } }),
    "/graphs/more",
    "expanded node limit exceeded",
    "LIMIT_EXCEEDED",
  ],
  [
    withGraph({ loops: [range("c", "a")] }),
    `${G}/loops/0`,
    "choose an existing dependency path from entry to end, or the same node for both",
  ],
  [
    withGraph({ loops: [range("a", "b"), range("b", "c")] }),
    `${G}/loops/1`,
    "loop ranges must be distinct and either nested or disjoint",
  ],
  [
    withGraph({ loops: [range("a", "b"), range("a", "b")] }),
    `${G}/loops/1`,
    "loop ranges must be distinct and either nested or disjoint",
  ],
  [
    withGraph({ loops: [range("a", "c", 2 ** 53 - 1)] }),
    `${G}/loops/0`,
    "expanded node limit exceeded",
    "LIMIT_EXCEEDED",
  ],
  [
    agent(
      { nodes: [call("a", "wide")], loops: [range("a", "a")] },
      { graphs: { wide: { nodes: nodes(800) } } },
    ),
    `${G}/loops/0`,
    "expanded loop dependency limit exceeded",
    "LIMIT_EXCEEDED",
  ],
  [
    agent({
      nodes: [node("a"), node("b"), node("c", ["a", "b"]), node("d", ["a", "b"])],
      loops: [range("a", "c"), range("b", "d")],
    }),
    "/graphs",
    "loop ranges introduce conflicting execution order",
  ],
  [
    withGraph({ conditions: [gate("a", "c")] }),
    `${G}/conditions/0`,
    "condition must name an existing connection",
  ],
  [
    withGraph({ conditions: [gate("@input", "a")] }),
    `${G}/conditions/0`,
    "condition must name an existing connection",
  ],
  [
    withGraph({ conditions: [gate("a", "b"), gate("a", "b")] }),
    `${G}/conditions/1`,
    "duplicate condition for this connection",
  ],
  [
    simple({ deployment: { bindings: { x: {} } } }),
    "/deployment/bindings/x",
    "unknown Graph x",
    "UNKNOWN_GRAPH",
  ],
  [
    simple({ deployment: { bindings: { main: { "a/b": "w" } } } }),
    "/deployment/bindings/main/a~1b",
    "unknown node main/a/b",
    "UNKNOWN_NODE",
  ],
  [
    withLoop({ while: ref("result") }),
    "/loop/while/$ref",
    "unknown reference root result",
    "INVALID_REFERENCE",
  ],
  [withStep({ graph: "x" }), `${S}/graph`, "unknown Graph x", "UNKNOWN_GRAPH"],
  [
    withStep({ transitions: [{ end: "a" }, { end: "b" }] }),
    `${S}/transitions/0`,
    "default transition must be last",
  ],
  [withStep({ transitions: [{ next: "x" }] }), `${S}/transitions/0/next`, "unknown next step x"],
  [
    withStep({ transitions: [{ when: true, end: "a" }] }),
    `${S}/transitions`,
    "last transition must be an unconditional default",
  ],
];

const passesSchema = new Ajv({ strict: false }).compile(agentSchema);

test("each fault has its path, message and code", () => {
  for (const [source, path, message, code = "INVALID_VALUE"] of [...localFaults, ...otherFaults]) {
    const found = validateAgent(source).map((it) => [it.path, it.message, it.code]);
    assert.deepEqual(found, [[path, message, code]]);
    assert.equal(validateAgent(source, { all: true })[0].path, path);
  }
});

test("a diagnostic names the Graph and the node where it can", () => {
  const places = [
    withNode({ id: "1a" }),
    withNode({ input: undefined }),
    withGraph({ loops: 1 }),
    withLoop({ steps: 1 }),
    simple({ deployment: { bindings: { main: { "a/b": "w" } } } }),
  ]
    .map((source) => validateAgent(source)[0])
    .map(({ code, path, message, ...place }) => place);
  const main = { graphId: "main" };
  assert.deepEqual(places, [
    { ...main, nodeId: "1a" },
    { ...main, nodeId: "a" },
    main,
    {},
    { ...main, nodeId: "a/b" },
  ]);
  assert.throws(
    () => compileAgent(null),
    (error) => error instanceof AgentValidationError && !("code" in error) && !("cause" in error),
  );
  assert.equal(new AgentValidationError("", "wrong").message, "Agent definition: wrong");
  assert.equal(new AgentValidationError("/graphs/a~1b/x", "wrong").diagnostic.graphId, "a/b");
});

test("a throwing getter's own error comes out", () => {
  const source = Object.defineProperty(simple(), "config", {
    get: thrower("mine"),
    enumerable: true,
  });
  assert.throws(() => validateAgent(source), same("mine"));
});

test("the limits themselves are allowed, as are objects of another realm", () => {
  const levels = (count) => {
    const graphs = Array.from({ length: count }, (_, n) => [
      `g${n}`,
      { nodes: [n + 1 < count ? call("c", `g${n + 1}`) : node("a")] },
    ]);
    return agent({ nodes: [call("c", "g0")] }, { graphs: Object.fromEntries(graphs) });
  };
  const reversed = Array.from({ length: 5000 }, (_, n) =>
    node(`n${n}`, n < 4999 ? [`n${n + 1}`] : []),
  );
  const foreign = vm.runInNewContext(`(${JSON.stringify(simple())})`);
  for (const source of [
    levels(31),
    agent({ nodes: reversed }),
    agent({ nodes: nodes(20_000) }),
    simple({ config: nested(63) }),
    foreign,
  ]) {
    assert.deepEqual(validateAgent(source), []);
  }
  assert.equal(validateAgent(levels(32))[0].path, "/graphs/g31");
});

test("the schema is the published file, and refuses what can be seen locally", () => {
  const file = createRequire(import.meta.url).resolve("@codesoul-co/ditto/agent.schema.json");
  assert.deepEqual(agentSchema, JSON.parse(readFileSync(file, "utf8")));
  for (const [source, path] of localFaults) assert.equal(passesSchema(source), false, path);
  assert.ok(passesSchema(withNode({ dependsOn: ["a"] })));
});

test("the compiler and the schema agree on expressions", () => {
  const names =
    "eq ne lt lte gt gte add subtract and or not length isEmpty first dropFirst at append concat merge multiply divide join contains parseJson stringifyJson if power".split(
      " ",
    );
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        1,
        "a",
        null,
        ref("input.a-b.0"),
        ref("config", []),
        ref("input."),
        { $literal: { $x: 1 } },
        { $x: 1 },
      ),
      fc.record(
        { $op: fc.constantFrom(...names), args: fc.array(tie("expression"), { maxLength: 3 }) },
        { noNullPrototype: true },
      ),
      fc.record({ $map: fc.record({ items: tie("expression"), value: tie("expression") }) }),
      fc.dictionary(fc.constantFrom("a", "default", "prototype"), tie("expression"), {
        maxKeys: 2,
      }),
    ),
  }));
  const agrees = (input) =>
    passesSchema(withInput(input)) === (validateAgent(withInput(input)).length === 0);
  fc.assert(fc.property(expression, agrees), { seed: 1, numRuns: 1000 });
});
