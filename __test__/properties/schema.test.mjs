// An editor must not flag a definition that works.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { agentSchema, validateAgent } from "@codesoul-co/ditto";
import Ajv from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { builtBy, definitions } from "./random-agents.mjs";

const passesSchema = new Ajv({ strict: false }).compile(agentSchema);

const samples = [
  "agent_example.json",
  "examples/support-agent/agent.json",
  "fuzz/seeds/definition/graphs.json",
  "fuzz/seeds/definition/expressions.json",
].map((path) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url), "utf8")));

const ODD_VALUES = [null, true, 0, -1, 1.5, 2 ** 31, "", "a b", "a.b", "a\n", "prototype", [], {}];

/** Each `[holder, key]` within a value. */
const places = (value) =>
  Object(value) === value
    ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
    : [];

/** A sample in which one part is gone, is odd, or has come from elsewhere. */
const mutants = builtBy((pick) => {
  const oneOf = (list) => list[pick(list.length)];
  const mutant = structuredClone(oneOf(samples));
  const [holder, key] = oneOf(places(mutant));
  const [donor, donorKey] = oneOf(places(structuredClone(oneOf(samples))));
  oneOf([
    () => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]),
    () => Reflect.set(holder, key, oneOf(ODD_VALUES)),
    () => Reflect.set(holder, key, donor[donorKey]),
    () => Reflect.set(holder, Array.isArray(holder) ? holder.length : donorKey, donor[donorKey]),
    () =>
      Reflect.set(
        holder,
        Array.isArray(holder) ? holder.length : `${oneOf(ODD_VALUES)}`,
        holder[key],
      ),
  ])();
  return mutant;
});

test("whatever compiles passes the schema", () => {
  let compiled = 0;
  const check = (definition) => {
    if (validateAgent(definition).length > 0) return;
    compiled++;
    assert.ok(passesSchema(definition), JSON.stringify(passesSchema.errors));
  };
  fc.assert(fc.property(definitions, check), { seed: 1, numRuns: 100 });
  assert.equal(compiled, 100);
  fc.assert(fc.property(mutants, check), { seed: 1, numRuns: 2000 });
  assert.ok(compiled > 400, "many mutants compile");
});
