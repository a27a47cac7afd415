// The package on Bun, which this installs from the registry. Build first.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixtures } from "../support/project.mjs";
import { MAIN, projectWithTools } from "./installed.mjs";

// The package `bun` needs its install script, which only picks one of these.
const BUN = `@oven/bun-${process.platform}-${process.arch === "x64" ? "x64-baseline" : "aarch64"}`;

test("on Bun", async (t) => {
  const { cwd, run, installed } = await projectWithTools(t, [`${BUN}@1.4.5`]);
  const bun = (...values) => run(join(cwd, "node_modules", BUN, "bin/bun"), ...values);
  cpSync(join(fixtures, "stores"), cwd, { recursive: true });

  await t.test("the quick start runs", async () => {
    assert.equal(await bun("app.mjs"), "Hello Ditto");
  });

  await t.test("runs and memories are stored, and Node finds them", async () => {
    assert.equal(await bun("stores.mjs"), "Hello store, Hello server, 2 runs, 1 found");
    assert.match(await run(process.execPath, "stores.mjs"), /4 runs, 2 found$/);
    assert.match(await bun("stores.mjs"), /6 runs, 3 found$/);
  });

  await t.test("the command makes a project and runs it", async () => {
    const ditto = (...values) => bun(join(installed, "dist/cli.js"), ...values);
    await ditto("init", "notes");
    const printed = await ditto("run", "notes/agent.json", "--input-file", "notes/input.json");
    assert.equal(printed, "Noted: Ada drinks green tea (1 in memory)");
  });

  await t.test("its bundler needs the package external", async () => {
    await bun("build", "app.mjs", "--target=bun", "--outdir=out", `--external=${MAIN}`);
    assert.equal(await bun("out/app.js"), "Hello Ditto");
  });
});
