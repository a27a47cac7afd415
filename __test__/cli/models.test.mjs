// Providers from the environment, and a model's text as it is written.

import assert from "node:assert/strict";
import { json as bodyOf } from "node:stream/consumers";
import { test } from "node:test";
import { sse } from "../providers/support.mjs";
import { listen } from "../support/http.mjs";
import { skipWithoutProgram } from "../support/requirements.mjs";
import { project } from "./support.mjs";

const ask = ["run", "ask.json", "--input", '{"question":"tea?"}'];
const chunk = (content, finish_reason = null) => ({
  choices: [{ index: 0, delta: { content }, finish_reason }],
});
const usage = { prompt_tokens: 5, completion_tokens: 2, total_tokens: 7 };

/** The project of `init`, with a model that writes `first`, and `rest` once it is told to finish. */
async function withModel(t, first, rest) {
  const requests = [];
  let finish;
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  const origin = await listen(t, async (request, response) => {
    requests.push(await bodyOf(request));
    response.writeHead(200, { "content-type": "text/event-stream" }).write(sse(chunk(first)));
    await finished;
    response.end(sse(chunk(rest, "stop"), { choices: [], usage }, "[DONE]"));
  });
  const variables = [
    "DITTO_SHARED_PROVIDERS=local",
    `DITTO_SHARED_PROVIDER_LOCAL_BASE_URL=${origin}/v1`,
    "DITTO_WORKER_INFER_MODEL_PROVIDER=local",
    "DITTO_WORKER_INFER_MODEL=tiny",
    `DITTO_SHARED_SANDBOX_ALLOW_NETWORK=${origin}`,
  ];
  const folder = project(t, { ".env": variables.join("\n") });
  await folder.ditto(["init"]);
  return { ...folder, requests, finish };
}

test("a model's text is shown while it is being written", async (t) => {
  const { ditto, start, requests, finish } = await withModel(t, "Green", " tea");
  await ditto(["run", "agent.json", "--input-file", "input.json"]);
  const { says, ended } = start(ask);
  await says("answer: Green");
  finish();
  const { code, stdout, stderr } = await ended;
  assert.deepEqual([code, stdout], [0, "Green tea\n"]);
  assert.match(stderr, /answer: Green tea\ndone.*completed: 2 calls, 7 tokens/s);
  assert.equal(requests[0].model, "tiny");
  assert.match(requests[0].messages[0].content, /Ada drinks green tea/);
});

test("Ctrl-C amid a reply leaves a run that resumes by itself, and replays with no model", async (t) => {
  const { ditto, start, requests, finish } = await withModel(t, "Green", " tea");
  const { child, says, ended } = start([...ask, "--id", "r"]);
  await says("Green");
  child.kill("SIGINT");
  assert.equal((await ended).code, 130);
  finish();
  assert.equal((await ditto(["resume", "r"])).stdout, "Green tea\n");
  assert.equal((await ditto(["replay", "r", "ask.json"])).code, 0);
  assert.equal(requests.length, 2);
});

test("a provider is not called unless its origin is permitted", async (t) => {
  const { json, requests } = await withModel(t, "", "");
  const { exit, error } = await json(ask, { env: { DITTO_SHARED_SANDBOX_ALLOW_NETWORK: "" } });
  assert.deepEqual([exit, requests], [1, []]);
  assert.match(error.hint, /^add http:\S+ to DITTO_SHARED_SANDBOX_ALLOW_NETWORK/);
});

test("a preset, a key and a model are enough, and a refusal is told with the vendor's reason", async (t) => {
  const origin = await listen(t, (request, response) => {
    const message = `No such model for ${request.headers.authorization.slice(7)}`;
    response.writeHead(404, { "x-request-id": "req_7" });
    response.end(JSON.stringify({ error: { message, code: "model_not_found", param: "model" } }));
  });
  const { ditto } = project(t);
  await ditto(["init"]);
  const env = {
    DITTO_SHARED_PROVIDERS: "own",
    DITTO_SHARED_PROVIDER_OWN_PRESET: "vllm",
    DITTO_SHARED_PROVIDER_OWN_BASE_URL: origin,
    DITTO_SHARED_PROVIDER_OWN_API_KEY: "hunter-two",
    DITTO_WORKER_INFER_MODEL_PROVIDER: "own",
    DITTO_WORKER_INFER_MODEL: "tiny",
  };
  const { code, stderr } = await ditto(ask, { env });
  assert.equal(code, 1);
  const reason =
    "HTTP 404: No such model for *** (model_not_found, parameter model, request req_7)";
  assert.ok(stderr.includes(reason), stderr);
});

test("without a provider, the failure says what to set", async (t) => {
  const { ditto, json } = project(t);
  await ditto(["init"]);
  assert.match((await json(ask)).error.hint, /DITTO_SHARED_PROVIDERS/);
});

const skip = skipWithoutProgram("script", "apt-get install bsdutils");

test("a terminal gets colour, the answer once, and no control codes of a model", {
  skip,
}, async (t) => {
  const { atTerminal, finish } = await withModel(t, "Green\x1b[2J", " tea");
  finish();
  const { stdout: screen } = await atTerminal(ask).ended;
  assert.ok(screen.includes("\x1b[32mdone") && screen.includes("running answer"));
  assert.equal(screen.split("Green\\u001b[2J tea").length, 2);
  assert.ok(!(await atTerminal(ask, { NO_COLOR: "1" }).ended).stdout.includes("\x1b[32m"));
});
