// Runs one task of an example as a process, and looks at what it left on disk.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  calls,
  entryOf,
  runNode,
  skipWithoutApplications,
  stagesIn,
  startModel,
  workingDirectory,
} from "../../support/examples.mjs";
import { startRedis } from "../../support/redis.mjs";
import { cases } from "./cases.mjs";

const faults = new URL("faults.mjs", import.meta.url).href;
const withoutApplications = skipWithoutApplications();

/** A test with a model, a Redis server and a working directory of its own. */
export function scenario(mode, name, body) {
  const skip = withoutApplications || cases[mode].skip?.();
  test(`${mode}: ${name}`, { skip, timeout: 600_000 }, async (t) => {
    const redis = await startRedis();
    t.after(redis.stop);
    const call = (request) => cases[mode].call(stagesIn(request).input.facts);
    const model = await startModel(t, (request) => calls(...call(request)));
    await body(new ExampleTask(mode, workingDirectory(t), model, redis), t);
  });
}

class ExampleTask {
  constructor(mode, cwd, model, redis) {
    Object.assign(this, { mode, cwd, model, redis });
    this.folder = join(cwd, ".examples-operations-tasks");
  }

  /** The first run makes the directory, and later ones resume it. */
  run({ flags = [], fault, env, mode = this.mode } = {}) {
    const values = [
      ...(fault ? ["--import", faults] : []),
      entryOf(`example:tools:${mode}`),
      ...(existsSync(this.folder) ? ["--directory", this.directory] : []),
      ...flags,
    ];
    const redis = { DITTO_WORKER_CONTEXT_REDIS_URL: this.redis.url };
    const variables = { ...this.model.env, ...redis, FAULT: fault, ...env };
    return runNode(values, { cwd: this.cwd, env: variables });
  }

  async checkpoint() {
    const { stdout, stderr } = await this.run({ flags: ["--checkpoint"] });
    assert.equal(stderr, "");
    assert.deepEqual(JSON.parse(stdout).result, { status: "checkpoint" });
    assert.deepEqual(this.stages, ["input", "plan"]);
    this.assertNoEffect();
  }

  /** Runs to the end, and checks the report and the effect. */
  async succeeds(options) {
    const { code, stdout, stderr } = await this.run(options);
    assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
    const report = this.json("artifacts/operation.json");
    assert.deepEqual(JSON.parse(stdout), { directory: this.directory, result: report });

    const { call, value, check } = cases[this.mode];
    const [tool, args] = call(this.json("request.json").facts);
    const { evidence, ...rest } = report;
    assert.deepEqual(rest, {
      operationId: `operations:acme:${this.id}`,
      tool,
      value: value(this.id),
      plan: { tool, arguments: args },
      verified: true,
    });
    assert.notDeepEqual(Object.keys(evidence), []);
    assert.deepEqual(this.stages, ["input", "plan", "receipt", "report"]);
    check?.(this);
  }

  async fails(message, options) {
    const { code, stdout, stderr } = await this.run(options);
    assert.match(stderr, message);
    assert.deepEqual({ code, stdout }, { code: 1, stdout: "" });
    assert.ok(!this.has("artifacts/operation.json"));
  }

  async crashes(options) {
    const { signal, stderr } = await this.run(options);
    assert.equal(signal, "SIGKILL", stderr);
  }

  assertNoEffect() {
    assert.deepEqual(readdirSync(this.path("artifacts")), []);
    assert.ok(!this.has("workspace/final.txt"));
    const effects =
      "SELECT 1 FROM mail UNION SELECT 1 FROM idempotency UNION SELECT 1 FROM tickets WHERE status = 'resolved'";
    assert.deepEqual(this.rows(effects), []);
  }

  /** Makes the model call the right tool with some arguments changed. */
  modelChanges(changes) {
    this.model.answer = (request) => {
      const [tool, args] = cases[this.mode].call(stagesIn(request).input.facts);
      return calls(tool, { ...args, ...changes });
    };
  }

  /** Leaves the arguments to the model, so that the guards behind the approval are reached. */
  approveAnyArguments() {
    const approval = { ...this.json("approval.json"), arguments: {} };
    writeFileSync(this.path("approval.json"), JSON.stringify(approval));
  }

  get directory() {
    const [name, ...others] = readdirSync(this.folder);
    assert.match(name, /^cli-/);
    assert.deepEqual(others, []);
    return join(this.folder, name);
  }

  get id() {
    return this.json("request.json").id;
  }

  /** The stages that Memory holds. */
  get stages() {
    const keys = this.rows("SELECT memory_key FROM memories ORDER BY 1", "memory.sqlite");
    return keys.map(([key]) => key.split(":").at(-1));
  }

  path = (name) => join(this.directory, name);
  has = (name) => existsSync(this.path(name));
  bytes = (name) => readFileSync(this.path(name));
  text = (name) => this.bytes(name).toString();
  json = (name) => JSON.parse(this.text(name));

  rows(sql, file = "business.sqlite") {
    const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
    const database = new DatabaseSync(this.path(file));
    try {
      return database.prepare(sql).all().map(Object.values);
    } finally {
      database.close();
    }
  }
}
