import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { checkpointState, stateDigest } from "@codesoul-co/ditto";
import { clone, core, nativeFunction } from "@codesoul-co/ditto/internal";
import * as fc from "fast-check";
import { same, thrower } from "../support/runtime.mjs";

const stringify = nativeFunction(core.value.stringify);
const parse = nativeFunction(core.value.parse);

const edgeUnits = [
  0, 0x1f, 0x22, 0x5c, 0x7f, 0x2028, 0xd800, 0xdbfe, 0xdbff, 0xdc00, 0xdfff, 0xe000, 0xffff,
];
const unit = fc.oneof(fc.constantFrom(...edgeUnits), fc.nat(0x7f), fc.nat(0xffff));
const text = fc
  .oneof(...[4, 300].map((maxLength) => fc.array(unit, { maxLength, size: "max" })))
  .map((units) => String.fromCharCode(...units));
const key = fc.oneof(
  text,
  fc.nat(12).map(String),
  fc.constantFrom("__proto__", "01", "4294967294", "4294967295"),
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      fc.constantFrom(null, true, false),
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      text,
    ),
    fc.array(tie("json"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("json")), { maxLength: 20 }).map(Object.fromEntries),
  ),
}));

function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

test("JSON text, canonical text and digests equal JavaScript's for any value", () => {
  const property = fc.property(json, (value) => {
    const written = JSON.stringify(value);
    assert.equal(stringify(value), written);
    assert.equal(JSON.stringify(parse(JSON.stringify(value, null, 1))), written);
    assert.equal(stateDigest(value), createHash("sha256").update(canonical(value)).digest("hex"));
    assert.deepEqual(checkpointState("s", "v", value).state, JSON.parse(written));
    assert.deepEqual(clone(value), structuredClone(value));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("random doubles survive being written and read", () => {
  const doubles = fc.sample(fc.bigInt(0n, 2n ** 64n - 1n), {
    seed: 1,
    numRuns: 20_000,
    unbiased: true,
  });
  const numbers = [...new Float64Array(BigUint64Array.from(doubles).buffer)].filter(
    Number.isFinite,
  );
  assert.equal(stringify(numbers), JSON.stringify(numbers));
  assert.deepEqual(parse(JSON.stringify(numbers)), numbers);
});

test("the reader accepts exactly what JSON.parse does", () => {
  const token = fc.constantFrom(
    ...'{}[],:" \\-.e01'.split(""),
    "true",
    "null",
    '"a"',
    "\\u00e9",
    "\\ud83d",
    "\\u+123",
    "\n",
  );
  const outcome = (read, source) => {
    try {
      return [read(source)];
    } catch (error) {
      return error.name;
    }
  };
  const property = fc.property(fc.array(token, { maxLength: 6 }), (tokens) => {
    assert.deepEqual(outcome(parse, tokens.join("")), outcome(JSON.parse, tokens.join("")));
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test("a getter may call the core while its own value is crossing", () => {
  const large = { text: "x".repeat(200_000) };
  const value = {
    before: ["a", 1.5],
    get inner() {
      return [stateDigest(large), parse('{"fresh":"atom"}')];
    },
    after: "z",
  };
  assert.equal(stringify(value), JSON.stringify(value));
});

test("a value past the limits is refused, and the next call works", () => {
  const nested = (depth) => Array.from({ length: depth }).reduce((value) => [value], 0);
  const doubled = (times, leaf) =>
    Array.from({ length: times }).reduce((value) => [value, value], leaf);
  assert.equal(stringify(nested(1000)), JSON.stringify(nested(1000)));
  for (const value of [
    nested(1001),
    nested(1e6),
    new Array(2 ** 32 - 1),
    doubled(60, 0),
    doubled(20, "x".repeat(1e6)),
  ]) {
    assert.throws(() => stateDigest(value), { name: "RangeError", message: /^Value is too large/ });
  }
  assert.throws(
    () =>
      stateDigest({
        get a() {
          return thrower(undefined)();
        },
      }),
    same(undefined),
  );
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  assert.throws(() => stateDigest([proxy]), TypeError);
  assert.equal(stringify({ still: "works" }), '{"still":"works"}');
});

test("running out of stack inside the core is an ordinary error", () => {
  const endless = {
    get again() {
      return stateDigest(endless);
    },
  };
  assert.throws(() => stateDigest(endless), RangeError);
  assert.deepEqual(parse('{"again":["scope","state"]}'), { again: ["scope", "state"] });
});
