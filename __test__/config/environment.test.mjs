import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { inspect, parseEnv } from "node:util";
import { loadRuntimeConfig } from "@codesoul-co/ditto/runtime";
import { projectRoot } from "../support/process.mjs";

/** Enables the provider `main`, with the given `DITTO_SHARED_PROVIDER_MAIN_*` variables. */
const provider = (fields) => ({
  DITTO_SHARED_PROVIDERS: "main",
  ...Object.fromEntries(
    Object.entries(fields).map(([field, value]) => [`DITTO_SHARED_PROVIDER_MAIN_${field}`, value]),
  ),
});

test("the environment gives providers, the model, the workspace and permissions", () => {
  const tuning = { options: { user: "u" }, maxTokensField: "max_tokens" };
  const config = loadRuntimeConfig(
    {
      ...provider({ BASE_URL: "HTTPS://Models.Test:443/v1/", API_KEY: "key", MODEL: "m" }),
      DITTO_SHARED_PROVIDERS: " main, ,claude_2,g",
      DITTO_SHARED_PROVIDER_CLAUDE_2_KIND: "anthropic",
      DITTO_SHARED_PROVIDER_CLAUDE_2_API_KEY: "",
      DITTO_SHARED_PROVIDER_G_KIND: "gemini",
      DITTO_SHARED_PROVIDER_UNLISTED_KIND: "nonsense",
      DITTO_RUNTIME_ENV: "production",
      DITTO_RUNTIME_WORKSPACE: "missing/../data",
      DITTO_WORKER_INFER_MODEL_PROVIDER: "g",
      DITTO_WORKER_INFER_MODEL: "flash",
      DITTO_SHARED_SANDBOX_ALLOW_TOOLS: "a, b,,a",
      DITTO_SHARED_SANDBOX_ALLOW_NETWORK: "*",
      DITTO_SHARED_SANDBOX_ALLOW_READ: "true",
      DITTO_SHARED_SANDBOX_ALLOW_WRITE: "false",
    },
    { shared: { providers: { main: tuning, unlisted: tuning } } },
  );
  assert.deepEqual(Object.keys(config.providers), ["main", "claude_2", "g"]);
  assert.deepEqual(Object.entries(config.providers.main), [
    ["kind", "openai-compatible"],
    ["baseUrl", "https://models.test/v1"],
    ["apiKey", "key"],
    ["model", "m"],
    ["maxTokensField", "max_tokens"],
    ["providerOptions", { user: "u" }],
  ]);
  assert.deepEqual(config.providers.claude_2, {
    kind: "anthropic",
    baseUrl: "https://api.anthropic.com/v1",
  });
  assert.equal(config.providers.g.baseUrl, "https://generativelanguage.googleapis.com/v1beta");
  assert.deepEqual(config.model, { provider: "g", model: "flash" });
  assert.equal(config.environment, "production");
  assert.equal(config.workspace, resolve("data"));
  assert.deepEqual(Object.values(config.sandbox), [
    ["a", "b", "a"],
    [],
    [],
    ["*"],
    true,
    false,
    false,
  ]);
});

test("a bad variable is named", () => {
  for (const [env, message] of [
    [{ DITTO_RUNTIME_ENV: "" }, "Invalid DITTO_RUNTIME_ENV"],
    [{ DITTO_SHARED_PROVIDERS: "a,a" }, "Invalid or duplicate provider: a"],
    [{ DITTO_SHARED_PROVIDERS: "my-model" }, "Invalid or duplicate provider: my-model"],
    [provider({ KIND: "" }), "Invalid provider kind: main"],
    ...["ftp://h.test", "http://u:p@h.test", "http://h.test/?k=1", "http://h.test/#f"].map(
      (url) => [provider({ BASE_URL: url }), "Invalid provider URL: main"],
    ),
    [{ DITTO_WORKER_INFER_MODEL: "m" }, /^Set DITTO_WORKER_INFER_MODEL_PROVIDER and \w+ together$/],
    [
      { DITTO_WORKER_INFER_MODEL: "m", DITTO_WORKER_INFER_MODEL_PROVIDER: "p" },
      "Default provider is not configured: p",
    ],
    [
      { DITTO_SHARED_SANDBOX_ALLOW_READ: "" },
      "DITTO_SHARED_SANDBOX_ALLOW_READ must be true or false",
    ],
    [{ DITTO_SHARED_SANDBOX_ALLOW_EXECUTE: "1" }, /_EXECUTE must be true or false$/],
  ]) {
    assert.throws(() => loadRuntimeConfig(env), { name: "Error", message });
  }
  assert.throws(
    () => loadRuntimeConfig(provider({ BASE_URL: "" })),
    (error) =>
      error instanceof TypeError &&
      error.code === "ERR_INVALID_URL" &&
      error.message === "Invalid URL in DITTO_SHARED_PROVIDER_MAIN_BASE_URL",
  );
  const settings = { shared: { providers: { main: { maxTokensField: "max_tokens" } } } };
  assert.throws(() => loadRuntimeConfig(provider({ KIND: "gemini" }), settings), {
    message: "Invalid max tokens field: main",
  });
});

test("a retired variable fails the load whatever its value, which is not quoted", () => {
  const moved = [
    "TIMEOUT_MS",
    "MAX_TURNS",
    "PROVIDER_A_OPTIONS",
    "SHARED_PROVIDER_A_MAX_TOKENS_FIELD",
  ];
  for (const name of moved.map((name) => `DITTO_${name}`)) {
    const message = `${name} moved to ditto.yaml; remove it from env`;
    assert.throws(() => loadRuntimeConfig({ [name]: "secret" }), { message });
  }
  const legacy = ["ENV", "WORKSPACE", "PROVIDERS", "MODEL_PROVIDER", "MODEL", "WORKER_TOKEN"];
  for (const name of [...legacy, "PROVIDER_OPTIONS", "ALLOW_READ"].map((name) => `DITTO_${name}`)) {
    const message = `Legacy env key ${name}; use the runtime/shared/worker/transport prefixes in .env.example`;
    assert.throws(() => loadRuntimeConfig({ [name]: "" }), { message });
  }
});

test("other variables, and those that are undefined, leave no trace", () => {
  const env = {
    DITTO_TRANSPORT_HTTP_WORKER_TOKEN: "t",
    DITTO_EXAMPLE_X: "1",
    DITTO_ENV: undefined,
  };
  assert.deepEqual(loadRuntimeConfig(env), loadRuntimeConfig({}));
});

test(".env.example loads as it is, and permits nothing", () => {
  const env = parseEnv(readFileSync(join(projectRoot, ".env.example"), "utf8"));
  const { providers, sandbox } = loadRuntimeConfig(env);
  assert.deepEqual(Object.keys(providers), ["primary"]);
  assert.deepEqual(sandbox, loadRuntimeConfig({}).sandbox);
});

test("a boolean may have any letter case", () => {
  const { sandbox } = loadRuntimeConfig({
    DITTO_SHARED_SANDBOX_ALLOW_READ: "True",
    DITTO_SHARED_SANDBOX_ALLOW_WRITE: "FALSE",
    DITTO_SHARED_SANDBOX_ALLOW_EXECUTE: "TRUE",
  });
  assert.deepEqual([sandbox.read, sandbox.write, sandbox.execute], [true, false, true]);
});

test("a config that is logged shows no key or header", () => {
  const config = loadRuntimeConfig(
    provider({ API_KEY: "hunter2", HEADERS: '{"x-key":"hunter3"}' }),
  );
  assert.equal(config.providers.main.apiKey, "hunter2");
  const shown = inspect({ ...config }, { depth: null });
  assert.match(shown, /apiKey: '\[redacted]'/);
  assert.doesNotMatch(shown, /hunter/);
});
