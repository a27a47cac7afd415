import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot, runModule } from "../../../__test__/support/process.mjs";
import { newDatabase, urlWith } from "./support/database.mjs";

const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

test("the example of docs/postgres.md prints what it says, and then exits", async (t) => {
  const page = readFileSync(join(projectRoot, "docs/postgres.md"), "utf8");
  const [source] = matches(page, /```js\n(import .*?)```/gs);
  process.env.DATABASE_URL = urlWith({ pathname: await newDatabase(t) });
  const promised = matches(source, /console\.log.*;\s\/\/ (.*)$/gm);
  assert.equal(await runModule(source, [], import.meta.dirname), promised.join("\n"));
});
