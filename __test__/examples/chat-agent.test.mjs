// The chat example as a process, against a scripted model.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { listen } from "../support/http.mjs";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

test("a chat goes on after a restart, and its threads stay apart", async (t) => {
  const prompts = [];
  const origin = await listen(t, async (request, response) => {
    prompts.push((await json(request)).messages.slice(1).map(({ content }) => content));
    const message = { role: "assistant", content: `r${prompts.length}` };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
  });
  const env = {
    DITTO_SHARED_PROVIDERS: "primary",
    DITTO_SHARED_PROVIDER_PRIMARY_KIND: "openai-compatible",
    DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL: `${origin}/v1`,
    DITTO_SHARED_PROVIDER_PRIMARY_API_KEY: "key",
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
    DITTO_WORKER_INFER_MODEL_PROVIDER: "primary",
    DITTO_WORKER_INFER_MODEL: "m",
  };
  const cwd = temporaryDirectory(t);
  async function chat(thread, lines) {
    const host = join(projectRoot, "examples/chat-agent/chat.mjs");
    const running = promisify(execFile)(process.execPath, [host, thread], { cwd, env });
    running.child.stdin.end(lines);
    return (await running).stdout;
  }

  assert.equal(await chat("one", "cat: Miso\n\ntea\n"), "r1\nr2\n");
  assert.equal(await chat("one", "cat?\n"), "r3\n");
  assert.equal(await chat("two", "cat?\n"), "r4\n");
  assert.deepEqual(prompts.slice(2), [["cat: Miso", "r1", "tea", "r2", "cat?"], ["cat?"]]);
});
