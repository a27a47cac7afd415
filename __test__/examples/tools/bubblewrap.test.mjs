// What generated code can reach. All that it tries for is set up here.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Sandbox } from "@codesoul-co/ditto/runtime/sandbox";
import { listen } from "../../support/http.mjs";
import { temporaryDirectory } from "../../support/process.mjs";
import { skipBeforeNode24 } from "../../support/requirements.mjs";
import { skipWithoutBubblewrap, untilGone, untilRunning } from "./programs.mjs";

async function sandboxIn(workspace, timeoutMs = 300_000) {
  const { createBubblewrapExecutor } = await import(
    "../../../examples/_shared/tools/operations/adapters/bubblewrap.ts"
  );
  return new Sandbox(workspace, { execute: true }, createBubblewrapExecutor(timeoutMs));
}

const node = (source) => ({ command: "node", args: ["--eval", source] });

/** The value of an expression inside the sandbox, or the code of its error. */
async function outcome(workspace, expression) {
  const source = `(async () => ${expression})().then(console.log, (e) => console.log(e.code))`;
  const { stdout } = await (await sandboxIn(workspace)).run(node(source));
  return stdout.trim();
}

const skip = skipBeforeNode24() || skipWithoutBubblewrap();

describe("code in bubblewrap", { skip, timeout: 600_000 }, () => {
  test("sees no variable of the host's", async (t) => {
    process.env.DITTO_SHARED_PROVIDER_PRIMARY_API_KEY = "made-up-key";
    assert.equal(await outcome(temporaryDirectory(t), "Object.keys(process.env).join()"), "PWD");
  });

  test("can neither read nor write the workspace, nor write its own root", async (t) => {
    const workspace = temporaryDirectory(t);
    writeFileSync(join(workspace, ".env"), "KEY=made-up-key");
    const path = (name) => JSON.stringify(join(workspace, name));
    assert.equal(await outcome(workspace, `fs.readFileSync(${path(".env")})`), "ENOENT");
    assert.equal(await outcome(workspace, `fs.writeFileSync(${path("new")}, "")`), "ENOENT");
    assert.deepEqual(readdirSync(workspace), [".env"]);
    for (const target of ['"/"', "process.execPath"]) {
      const mayWrite = `fs.accessSync(${target}, fs.constants.W_OK)`;
      assert.match(await outcome(workspace, mayWrite), /^(EROFS|EACCES)$/);
    }
  });

  test("cannot reach a server on the host's loopback", async (t) => {
    let requests = 0;
    const origin = await listen(t, (_request, response) => response.end(`${++requests}`));
    const attempt = `fetch("${origin}").catch(({ cause }) => cause.code)`;
    assert.equal(await outcome(temporaryDirectory(t), attempt), "ECONNREFUSED");
    assert.equal(requests, 0);
  });

  test("is stopped at the timeout", async (t) => {
    const id = randomUUID();
    const sandbox = await sandboxIn(temporaryDirectory(t), 500);
    await assert.rejects(sandbox.run(node(`for (;;) "${id}";`)), { name: "TimeoutError" });
    await untilGone(t, id);
  });

  test("leaves no child behind when it is stopped", async (t) => {
    const id = randomUUID();
    const child = `["--eval", "setInterval(() => {}, 1000)", "child" + "${id}"]`;
    const source = `child_process.spawn(process.execPath, ${child}, { detached: true })`;
    const controller = new AbortController();
    const running = (await sandboxIn(temporaryDirectory(t))).run(node(source), controller.signal);
    await untilRunning(t, `child${id}`);
    controller.abort();
    await assert.rejects(running, { name: "AbortError" });
    await untilGone(t, id);
  });

  test("is the only thing that the executor runs", async (t) => {
    const sandbox = await sandboxIn(temporaryDirectory(t));
    await assert.rejects(sandbox.run({ command: "true", args: [] }), /Only node can run here/);
  });
});
