import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  createDitto,
  createRuntimeServices,
  loadRuntimeConfig,
  ProviderRegistry,
  Sandbox,
} from "@codesoul-co/ditto";
import { temporaryDirectory } from "../support/process.mjs";

function enterEmptyDirectory(t) {
  const previous = process.cwd();
  t.after(() => process.chdir(previous));
  process.chdir(temporaryDirectory(t));
}

function setVariable(t, name, value) {
  process.env[name] = value;
  t.after(() => delete process.env[name]);
}

test("without a config, each call loads the working directory and environment afresh", (t) => {
  enterEmptyDirectory(t);
  const before = createDitto().services;
  writeFileSync("ditto.yaml", "runtime: { maxTurns: 3 }");
  setVariable(t, "DITTO_SHARED_SANDBOX_ALLOW_TOOLS", "add");
  const after = createRuntimeServices({ config: null });
  assert.deepEqual([before.config.maxTurns, before.sandbox.allows("tools", "add")], [8, false]);
  assert.deepEqual([after.config.maxTurns, after.sandbox.allows("tools", "add")], [3, true]);
  assert.equal(after.sandbox.workspace, process.cwd());
});

test("only a missing ditto.yaml is forgiven, and an explicit config looks at nothing", (t) => {
  enterEmptyDirectory(t);
  writeFileSync("ditto.yaml", "");
  assert.throws(() => createRuntimeServices({}), /config must be an object/);
  rmSync("ditto.yaml");
  mkdirSync("ditto.yaml");
  assert.throws(() => createDitto(), { code: "EISDIR" });
  setVariable(t, "DITTO_ENV", "test");
  const config = { ...loadRuntimeConfig({}), workspace: "/elsewhere" };
  const services = createRuntimeServices({ config });
  assert.equal(services.config, config);
  assert.equal(services.sandbox.workspace, "/elsewhere");
  assert.ok(!Object.isFrozen(config));
});

test("a policy replaces the environment's wholesale, and injected parts keep their identity", () => {
  const config = loadRuntimeConfig({
    DITTO_SHARED_PROVIDERS: "main",
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: "*",
  });
  const [providers, sandboxExecutor] = [new ProviderRegistry(), { run() {} }];
  const sandbox = { tools: ["x"] };
  const services = createRuntimeServices({ config, providers, sandbox, sandboxExecutor });
  assert.deepEqual(Object.keys(services), ["config", "sandbox", "providers"]);
  assert.ok(Object.isFrozen(services) && services.sandbox instanceof Sandbox);
  assert.deepEqual(services.sandbox.policy, { tools: ["x"] });
  assert.deepEqual(services.config.sandbox.network, ["*"]);
  assert.equal(services.sandbox.executor, sandboxExecutor);
  assert.equal(services.providers, providers);
  assert.throws(() => providers.get("main"), { code: "PROVIDER_NOT_FOUND" });
});
