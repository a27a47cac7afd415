// Each bundler, from the registry, with the setting that `docs/platforms.md` gives. Build first.

import assert from "node:assert/strict";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixtures } from "../support/project.mjs";
import { MAIN, projectWithTools } from "./installed.mjs";

const TOOLS = [
  "esbuild@0.28.2",
  "webpack@5.114.5",
  "webpack-cli@8.0.0",
  "vite@8.4.6",
  "rollup@5.2.1",
  "@rollup/plugin-node-resolve@16.1.0",
];

const webpack = (setting) => ({
  command: ["webpack", "--config=config.mjs"],
  config: `export default {
    mode: "production", target: "node", entry: "./stores.mjs", ${setting}
    output: { path: process.cwd() + "/out", filename: "stores.cjs" },
  }`,
  bundle: "out/stores.cjs",
});

const CASES = {
  "esbuild, with --external": {
    command: [
      "esbuild",
      "stores.mjs",
      "--bundle",
      "--platform=node",
      "--outfile=out/stores.cjs",
      `--external:${MAIN}`,
    ],
    bundle: "out/stores.cjs",
  },
  "webpack, with externals": webpack(
    "externals: /^@codesoul-co\\/ditto/, externalsType: 'commonjs',",
  ),
  "webpack, with no setting": webpack(""),
  "Vite, with no setting": {
    command: ["vite", "build", "--ssr=stores.mjs", "--outDir=out"],
    bundle: "out/stores.js",
  },
  "Vite, with ssr.external beside ssr.noExternal": {
    command: ["vite", "build", "--ssr=stores.mjs", "--outDir=out", "--config=config.mjs"],
    config: `export default { ssr: { noExternal: true, external: ["${MAIN}"] } }`,
    bundle: "out/stores.js",
  },
  "Rollup, with external": {
    command: ["rollup", "--config=config.mjs"],
    config: `import resolve from "@rollup/plugin-node-resolve";
      export default {
        input: "stores.mjs", output: { dir: "out" }, plugins: [resolve()],
        external: [/^@codesoul-co\\/ditto/],
      }`,
    bundle: "out/stores.js",
  },
};

test("bundlers", async (t) => {
  const { cwd, run, tool } = await projectWithTools(t, TOOLS);
  cpSync(join(fixtures, "stores"), cwd, { recursive: true });
  for (const [name, { command, config = "", bundle }] of Object.entries(CASES)) {
    await t.test(name, async () => {
      rmSync(join(cwd, "out"), { recursive: true, force: true });
      writeFileSync(join(cwd, "config.mjs"), config);
      await tool(...command);
      assert.match(await run(process.execPath, bundle), /^Hello store, Hello server, \d+ runs/);
    });
  }
});
