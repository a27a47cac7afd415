// The complete programs on these pages print what the comments after their `console.log` calls say.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot, runModule } from "../support/process.mjs";

/** The pages whose programs need no server but those that they start. */
const pages = [
  "agent-api",
  "agent-json",
  "agent-node",
  "backends",
  "branches-and-budgets",
  "checkpoints",
  "configuration",
  "context",
  "flows",
  "infer",
  "interaction",
  "memory",
  "observability",
  "providers",
  "retrieval",
  "runs",
  "runtime",
  "sandbox",
  "server",
  "tools",
  "transports",
  "workflows",
];

const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

for (const page of pages) {
  test(`the examples of docs/${page}.md print what they say`, async () => {
    const text = readFileSync(join(projectRoot, "docs", `${page}.md`), "utf8");
    const programs = matches(text, /```js\n(import .*?)```/gs);
    assert.notEqual(programs.length, 0);
    for (const source of programs) {
      const promised = matches(source, /console\.log.*;\s\/\/ (.*)$/gm);
      // Both packages can be imported by name from here.
      const printed = await runModule(source, [], import.meta.dirname);
      assert.equal(printed, promised.join("\n"));
    }
  });
}
