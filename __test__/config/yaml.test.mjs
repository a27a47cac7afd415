import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadRuntimeConfigFile } from "@codesoul-co/ditto/runtime";
import fc from "fast-check";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

function reader(t) {
  const file = join(temporaryDirectory(t), "ditto.yaml");
  const load = (text) => {
    writeFileSync(file, text);
    return loadRuntimeConfigFile(file, { DITTO_SHARED_PROVIDERS: "p" });
  };
  // A provider's options may hold anything, which shows what a piece of YAML was read as.
  const options = "shared:\n providers:\n  p:\n   options:\n    value: ";
  return { load, value: (text) => load(options + text).providers.p.providerOptions.value };
}

test("block and flow styles, JSON, a BOM, CRLF and a document marker all read the same", (t) => {
  const { load } = reader(t);
  for (const text of [
    "runtime:\n  maxTurns: 3 # turns\n",
    "runtime: { maxTurns: 3 }",
    '{\n\t"runtime":{"maxTurns":3}\n}',
    "\uFEFFruntime:\r\n  maxTurns: 3\r\n",
    "\uFEFF# note\r\n---\r\nruntime:\r\n  maxTurns: 3\r\n...\r\n",
    "%YAML 1.2\n---\nruntime: &unused\n  maxTurns: 3",
  ]) {
    assert.equal(load(text).maxTurns, 3, text);
  }
});

test("scalars follow the core schema", (t) => {
  const { value } = reader(t);
  for (const [text, expected] of [
    ["[0x10, 0o17, +5, 010, 1e3, 8.0, -.5, 5., -0]", [16, 15, 5, 10, 1000, 8, -0.5, 5, -0]],
    ["[.inf, -.Inf, .nan]", [1 / 0, -1 / 0, Number.NaN]],
    ["[true, True, FALSE, ~, null, Null]", [true, true, false, null, null, null]],
    ["", null],
    ["['1', \"true\", !!str 2, !!int '3', '']", ["1", "true", "2", 3, ""]],
    ["|\r\n     a\r\n     b\r\n", "a\nb\n"],
    ['"\\U0010FFFD 😀"', "\u{10FFFD} 😀"],
    ["{ 1: a, true: b, <<: c }", { 1: "a", true: "b", "<<": "c" }],
    ["{ __proto__: { a: 1 } }", JSON.parse('{ "__proto__": { "a": 1 } }')],
  ]) {
    assert.deepEqual(value(text), expected, text);
  }
  // biome-ignore lint/suspicious/noTemplateCurlyInString: It must stay as it is written.
  const strings = "1_000 yes on 1:30 2020-01-01 ${VAR} inf NaN -0x1 0x 0o8 1e tRue +.nan";
  for (const text of strings.split(" ")) assert.equal(value(text), text);
});

test("any JSON is read as JSON.parse reads it", (t) => {
  const { value } = reader(t);
  const property = fc.property(fc.json(), (text) =>
    assert.deepEqual(value(text), JSON.parse(text)),
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("an escaped surrogate pair is one character, in double quotes only", (t) => {
  const { load, value } = reader(t);
  const pair = "\\ud83d\\uDE00";
  for (const [text, expected] of [
    [`{ "é${pair}": ["😀${pair}${pair}", "\\\\${pair}"] }`, { "é😀": ["😀😀😀", "\\😀"] }],
    [`[a${pair}, '"${pair}"', "\\\\ud83d\\\\ude00"]`, [`a${pair}`, `"${pair}"`, "\\ud83d\\ude00"]],
    [`[ # é😀\r\n      é😀, 'é😀', "a\r\n      ${pair}"]`, ["é😀", "é😀", "a 😀"]],
    [`\n     - |\n      é😀😀😀😀\n     - "${pair}"`, ["é😀😀😀😀\n", "😀"]],
  ]) {
    assert.deepEqual(value(text), expected, text);
  }
  const marked = `\uFEFF{ "workers": { "context": { "cache": { "keyPrefix": "${pair}" } } } }`;
  assert.equal(load(marked).context.cache.keyPrefix, "😀");
  assert.throws(() => value('"\\ud83d"'), { name: "YAMLParseError" });
});

test("malformed YAML is refused with its position", (t) => {
  const { load } = reader(t);
  assert.throws(() => load("runtime:\r\n  maxTurns: 1\r\n  maxTurns: 2\r\n"), {
    name: "YAMLParseError",
    code: "DUPLICATE_KEY",
    message: "Map keys must be unique at line 3, column 3",
  });
  for (const [text, message] of [
    ["runtime: [", /line \d+, column \d+$/],
    ["runtime:\n\tmaxTurns: 1", /line 2, column \d+$/],
    ["runtime:\n  maxTurns: 1\n\ttimeoutMs: 1", /line \d, column \d+$/],
    ["{}\n---\n{}", /multiple documents at line 2, column 1$/],
    ["# old\n%YAML 1.1\n---\n{}", /^Only YAML 1.2 is supported at line 2/],
    ["runtime: !secret x", /^Tag is unsupported/],
    ["runtime: !!set {}", /^Tag is unsupported/],
    ["runtime: { maxTurns: !!int 1.5 }", /^Tag is unsupported/],
    ["[a]: 1", /^Map keys must be scalars/],
    ["[".repeat(100_000), /line 1/],
    ["- ".repeat(100_000), /nest deeper than 255 levels/],
  ]) {
    assert.throws(() => load(text), { name: "YAMLParseError", message }, text.slice(0, 40));
  }
});

test("aliases are refused, and a merge key is an ordinary key", (t) => {
  const { load } = reader(t);
  for (const text of ["runtime: { maxTurns: &n 1, timeoutMs: *n }", "runtime: *missing"]) {
    assert.throws(() => load(text), new ReferenceError("Alias resolution is disabled"));
  }
  assert.throws(() => load("<<: {}"), { message: "Unknown setting: config.<<" });
});

test("an empty file or section is an error, and so is a file that cannot be read", (t) => {
  const { load } = reader(t);
  for (const text of ["", "# nothing\n", "\uFEFF", "---\n"]) {
    assert.throws(() => load(text), { message: "config must be an object" });
  }
  assert.throws(() => load("runtime:\n"), { message: "runtime must be an object" });
  const directory = temporaryDirectory(t);
  assert.throws(() => loadRuntimeConfigFile(join(directory, "none"), {}), { code: "ENOENT" });
  assert.throws(() => loadRuntimeConfigFile(directory, {}), { code: "EISDIR" });
});

test("the project's ditto.yaml holds what the examples are written for", () => {
  const config = loadRuntimeConfigFile(join(projectRoot, "ditto.yaml"), {});
  assert.deepEqual([config.timeoutMs, config.graphConcurrency], [120000, 8]);
  assert.deepEqual(config.react, { maxTotalTokens: 64000 });
  assert.deepEqual(config.infer, {
    generation: { maxTokens: 4096 },
    deliberate: { generation: { maxTokens: 4096 } },
    constraints: { maxTotalTokens: 64000 },
    strategies: { tot: { breadth: 2 }, got: { breadth: 2 } },
  });
});
