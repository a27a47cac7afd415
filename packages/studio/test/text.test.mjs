// An edit changes only what was edited.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { importEdit } from "./modules.mjs";

const { parse, rewrite, set, sourceAt, withSource } = await importEdit("json/text", "json/value");

function edited(text, edit) {
  const value = parse(text);
  edit(value);
  return rewrite(text, value);
}

const CASES = {
  "a value, beside numbers and escapes that printing would change": [
    '{ "a":1.50, "b" : "\\u00e9",  "c": 12345678901234567890, "d": 1 }',
    (it) => set(it, ["d"], 2),
    '{ "a":1.50, "b" : "\\u00e9",  "c": 12345678901234567890, "d": 2 }',
  ],
  "a member of a file with a BOM, CRLF and tabs": [
    '\uFEFF{\r\n\t"a": [1]\r\n}\r\n',
    (it) => set(it, ["b"], { c: ["x".repeat(87)] }),
    `\uFEFF{\r\n\t"a": [1],\r\n\t"b": {\r\n\t\t"c": ["${"x".repeat(87)}"]\r\n\t}\r\n}\r\n`,
  ],
  "a member of an object on one line": [
    '{\n  "a": { "b": 1 }\n}',
    (it) => set(it, ["a", "c"], [1, 2]),
    '{\n  "a": { "b": 1, "c": [1, 2] }\n}',
  ],
  "a member of a file that JSON.stringify wrote": [
    JSON.stringify({ a: [1] }, null, 4),
    (it) => set(it, ["b"], { c: [2] }),
    JSON.stringify({ a: [1], b: { c: [2] } }, null, 4),
  ],
  "a member of a minified file": [
    '{"a":1}',
    (it) => set(it, ["b"], { c: [1, 2] }),
    '{"a":1,"b":{"c":[1,2]}}',
  ],
  "a key, which stays in its place": [
    '{ "a": {"x" :1}, "b": 2 }',
    (it) => {
      it.z = it.a;
      delete it.a;
    },
    '{ "z": {"x" :1}, "b": 2 }',
  ],
  "a node that goes, while its neighbour changes": [
    '[\n  {"id": "a"},\n\n  {"id": "b",  "n": 1},\n  {"id":"c"}\n]',
    (it) => {
      it.shift();
      it[0].n = 2;
    },
    '[\n  {"id": "b",  "n": 2},\n  {"id":"c"}\n]',
  ],
  "keys that look like numbers, which keep their order": [
    '{ "2": 1, "1": 1 }',
    (it) => set(it, ["1"], 5),
    '{ "2": 1, "1": 5 }',
  ],
  "the last of two members with one key": [
    '{ "a": 1, "a": 2 }',
    (it) => set(it, ["a"], 3),
    '{ "a": 1, "a": 3 }',
  ],
  "a list that stands where an object belongs": [
    '{ "a": [] }',
    (it) => set(it, ["a", "b"], 1),
    '{ "a": { "b": 1 } }',
  ],
  "the key __proto__": [
    '{ "a": 1 }',
    (it) => set(it, ["__proto__", "b"], 2),
    '{ "a": 1, "__proto__": { "b": 2 } }',
  ],
};

for (const [name, [before, edit, after]] of Object.entries(CASES)) {
  test(`only this changes: ${name}`, () => assert.equal(edited(before, edit), after));
}

test("a field's text goes into the file as it was typed, at the field's margin", () => {
  const text = '{\r\n  "a": {\r\n    "b": [\r\n      1\r\n    ]\r\n  }\r\n}';
  assert.equal(sourceAt(text, ["a", "b"]), "[\n  1\n]");
  assert.equal(withSource(text, ["a", "b"], "[\n  1.0\n]"), text.replace("1", "1.0"));
  assert.equal(withSource('{ "a": 1 }', ["b", "c"], "1e3"), '{ "a": 1, "b": { "c": 1e3 } }');
});

test("taking back an addition anywhere in a real definition restores its bytes", () => {
  const text = readFileSync(new URL("../../../agent_example.json", import.meta.url), "utf8");
  const containers = (value, path) =>
    typeof value === "object" && Object.keys(value ?? {}).length > 0
      ? [[...path, Array.isArray(value) ? value.length : "added"]].concat(
          Object.entries(value).flatMap(([key, it]) => containers(it, [...path, key])),
        )
      : [];
  const places = containers(parse(text), []);
  assert.ok(places.length > 20);
  for (const path of places) {
    const longer = edited(text, (it) => set(it, path, { new: [true] }));
    assert.equal(rewrite(longer, parse(text)), text);
  }
});

test("the text for any value stands for that value, whatever it was before", () => {
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 2, "a", '"]\n'),
      fc.array(tie("json"), { maxLength: 5 }),
      fc.dictionary(fc.constantFrom("id", "a", "b", "1"), tie("json"), { noNullPrototype: true }),
    ),
  }));
  const holds = (before, after, indent) => {
    const text = `\uFEFF${JSON.stringify(before, null, indent)}\n`.replaceAll("\n", "\r\n");
    assert.equal(rewrite(text, before), text);
    const written = rewrite(text, after);
    assert.deepEqual(parse(written), after);
    assert.doesNotMatch(written, /^[^\uFEFF]|[^\r]\n/);
  };
  fc.assert(fc.property(json, json, fc.constantFrom(0, 2, "\t"), holds), {
    seed: 19,
    numRuns: 3000,
  });
});
