// SAMPLE as the agent node calls it: the configured model, fresh ids, and no cut at 30 s.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createDitto, createInfer, createInferWorker, loadRuntimeConfig } from "@codesoul-co/ditto";
import { assistant, reply, scripted, user } from "../support/models.mjs";

const SAMPLE = "INFER.REASONING.SAMPLE";
const messages = [user("hi")];

function runtimeWith(t, { baseUrl = "http://127.0.0.1", settings, worker, env } = {}) {
  const configured = {
    DITTO_SHARED_PROVIDERS: "p",
    DITTO_SHARED_PROVIDER_P_KIND: "openai-compatible",
    DITTO_SHARED_PROVIDER_P_BASE_URL: baseUrl,
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: baseUrl,
    DITTO_WORKER_INFER_MODEL_PROVIDER: "p",
    DITTO_WORKER_INFER_MODEL: "m",
  };
  const config = loadRuntimeConfig(env ?? configured, settings);
  const runtime = createDitto({ config, workers: [createInferWorker(worker)] });
  t.after(() => runtime.close());
  return runtime;
}

test("a reasoning Node without a model uses the configured one", async (t) => {
  const p = scripted(reply("a"), reply("b"), reply("c"));
  const runtime = runtimeWith(t, { worker: { providers: { p } } });
  await runtime.invoke(SAMPLE, { messages });
  await runtime.invoke(SAMPLE, { messages, model: { model: "own" } });
  const strategy = { name: "cot", options: { rounds: 1 } };
  await runtime.invoke("INFER.REASONING.TRAJECTORY", { messages, strategy });
  const configured = { provider: "p", model: "m" };
  assert.deepEqual(
    p.requests.map(({ model }) => model),
    [configured, { model: "own" }, configured],
  );
});

test("without any model, the error says what to set", async (t) => {
  const { error } = await runtimeWith(t, { env: {} }).invoke(SAMPLE, { messages });
  assert.equal(error.code, "INVALID_INPUT");
  assert.match(error.message, /DITTO_WORKER_INFER_MODEL_PROVIDER and DITTO_WORKER_INFER_MODEL/);
});

test("under reportMistakes, a host's provider may give missing, empty and repeated ids", async (t) => {
  const ids = ["one", "one", "", undefined, 7, "earlier"];
  const actionRequests = ids.map((id) => ({ id, name: "a", arguments: {} }));
  const output = { message: assistant(""), finishReason: "action_request", actionRequests };
  const runtime = runtimeWith(t, { worker: { providers: { p: { invoke: async () => output } } } });
  const result = { role: "tool", content: "", metadata: { actionRequestId: "earlier" } };
  const input = { messages: [...messages, result], actions: [{ name: "a", inputSchema: {} }] };

  const mended = await runtime.invoke(SAMPLE, { ...input, reportMistakes: true });
  const [kept, ...fresh] = mended.output.actionRequests.map(({ id }) => id);
  assert.equal(kept, "one");
  assert.equal(new Set(fresh).size, 5);
  for (const id of fresh) assert.match(id, /^[a-zA-Z0-9]{9}$/);
  assert.deepEqual(
    actionRequests.map(({ id }) => id),
    ids,
  );
  assert.equal((await runtime.invoke(SAMPLE, input)).error.code, "INVALID_MODEL_OUTPUT");
});

/** Makes deadlines of 30 s and more pass 250 times sooner. Gives those that were set. */
function hurry(t) {
  const real = globalThis.setTimeout;
  const deadlines = [];
  t.mock.method(globalThis, "setTimeout", (expire, ms, ...rest) => {
    if (ms >= 30_000) deadlines.push(ms);
    return real(expire, ms >= 30_000 ? ms / 250 : ms, ...rest);
  });
  return deadlines;
}

async function serve(t, answer) {
  const server = createServer((_request, response) => answer(response));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const whole = JSON.stringify({ choices: [{ message: assistant("late"), finish_reason: "stop" }] });

test("a patient call outlasts every bound while the server keeps sending", async (t) => {
  hurry(t);
  const baseUrl = await serve(t, async (response) => {
    for (let sent = 0; sent < 15; sent++) await sleep(100, response.write(" "));
    response.end(whole);
  });
  const runtime = runtimeWith(t, { baseUrl });
  const [patient, plain] = await Promise.all([
    runtime.invoke(SAMPLE, { messages, patient: true }),
    runtime.invoke(SAMPLE, { messages }),
  ]);
  assert.equal(patient.output.message.content, "late");
  assert.equal(plain.status, "timeout");
});

for (const httpClient of ["fetch", "native"]) {
  test(`a patient stream outlasts every bound, and a dead one ends (${httpClient})`, async (t) => {
    hurry(t);
    const frame = (choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
    let isAlive = true;
    const baseUrl = await serve(t, async (response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (let sent = 0; sent < (isAlive ? 40 : 1); sent++) {
        await sleep(100, response.write(frame({ delta: { content: "a" } })));
      }
      if (isAlive) response.end(`${frame({ delta: {}, finish_reason: "stop" })}data: [DONE]\n\n`);
    });
    const runtime = runtimeWith(t, { baseUrl, settings: { runtime: { httpClient } } });
    const infer = createInfer({ runtime });
    const last = async () => {
      let event;
      for await (event of infer.reasoning.sample.stream({ messages, patient: true }));
      return event.result;
    };
    assert.equal((await last()).output.message.content, "a".repeat(40));
    isAlive = false;
    const { status, error } = await last();
    assert.equal(status, "timeout");
    assert.match(error.message, /sent nothing for 290 seconds/);
  });
}

test("a timeout that the host set binds a patient call, even if it is the default", async (t) => {
  const deadlines = hurry(t);
  const baseUrl = await serve(t, () => {});
  const cases = [
    [{ settings: { runtime: { timeoutMs: 30_000 } } }, [30_000, 30_000]],
    [{ worker: { timeoutMs: 40_000 } }, [40_000, 290_000]],
  ];
  for (const [options, expected] of cases) {
    deadlines.length = 0;
    const runtime = runtimeWith(t, { baseUrl, ...options });
    assert.equal((await runtime.invoke(SAMPLE, { messages, patient: true })).status, "timeout");
    assert.deepEqual(deadlines.slice(0, 2), expected);
  }
});
