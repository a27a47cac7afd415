// Each example on these pages prints what the comments after its `console.log` calls say.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot, runModule } from "../support/process.mjs";

for (const page of ["infer", "flows", "branches-and-budgets"]) {
  test(`the examples of docs/${page}.md print what they say`, async () => {
    const text = readFileSync(join(projectRoot, "docs", `${page}.md`), "utf8");
    const examples = [...text.matchAll(/```js\n(.*?)```/gs)];
    assert.notEqual(examples.length, 0);
    for (const [, source] of examples) {
      const promised = [...source.matchAll(/^console\.log.*; \/\/ (.*)$/gm)].map(
        ([, line]) => line,
      );
      assert.equal(await runModule(source), promised.join("\n"));
    }
  });
}
