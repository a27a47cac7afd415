// The five-Worker example, run by its documented commands on real Redis and SQLite.
// Only the model is scripted.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { contextScopeKey } from "@codesoul-co/ditto/worker/context";
import { listen } from "../support/http.mjs";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";
import { skipWithoutRedis, startRedis } from "../support/redis.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";

const options = { skip: skipBeforeNode24() || skipWithoutRedis(), timeout: 120_000 };
const example = join(projectRoot, "examples/json-agent/npm-scenarios");
const shipped = (name) => JSON.parse(readFileSync(join(example, "single", name), "utf8"));
const [{ config }, input, guide] = ["agent.json", "input.example.json", "guide.example.json"].map(
  shipped,
);

const CLI = ["cli.mjs", "agent.json", "input.json", "task"];
const RUN = ["remote.mjs", "run", "agent.json", "input.json", "deployment.json"];
const TOKEN = "DITTO_TRANSPORT_HTTP_WORKER_TOKEN";
const STORED = { answer: "3", characters: 3, token: "demo-1" };
const RESULT = { ...STORED, receipt: { deliveryId: "demo-1", status: "accepted" } };

const toolCall = {
  id: "call-1",
  type: "function",
  function: {
    name: "count_characters",
    arguments: JSON.stringify({ text: "A😀B", token: "demo-1" }),
  },
};

/** Calls the tool when it is offered, and otherwise repeats the count that the tool gave. */
function modelReply({ tools, messages }) {
  if (tools) {
    return {
      finish_reason: "tool_calls",
      message: { role: "assistant", content: null, tool_calls: [toolCall] },
    };
  }
  const observation = messages.find(({ role }) => role === "tool");
  const content = String(JSON.parse(observation.content).characters);
  return { finish_reason: "stop", message: { role: "assistant", content } };
}

/** The README's set-up, in a new directory. `onRequest` may hold the model's reply back. */
async function setUp(t, onRequest = () => {}) {
  const cwd = temporaryDirectory(t);
  const path = (name) => join(cwd, name);
  mkdirSync(path("task"));
  for (const [from, to] of Object.entries({
    "ditto.example.yaml": "ditto.yaml",
    "agent.json": "agent.json",
    "input.example.json": "input.json",
    "guide.example.json": "task/guide.json",
  })) {
    copyFileSync(join(example, "single", from), path(to));
  }
  copyFileSync(join(projectRoot, "examples/package-basics/.env.example"), path(".env"));
  const edit = (name, from, to) =>
    writeFileSync(path(name), readFileSync(path(name), "utf8").replace(from, to));
  // As Notepad may save it.
  edit("input.json", /^/, "\uFEFF");

  const requests = [];
  const origin = await listen(t, async (request, response) => {
    const body = await json(request);
    requests.push({ url: request.url, authorization: request.headers.authorization, body });
    await onRequest();
    response.end(JSON.stringify({ choices: [modelReply(body)] }));
  });
  const redis = await startRedis();
  t.after(redis.stop);
  edit(".env", /https:\/\/model\.example/g, origin);
  edit(".env", /(?<=REDIS_URL=).*/, redis.url);
  edit(".env", /(?<=API_KEY=)/, "model-key");
  edit(".env", /(?<=TOKEN=)/, "worker-secret");
  assert.doesNotMatch(readFileSync(path(".env"), "utf8"), /\.example|:6379$/m);

  /** Without `withEnvFile`, `env` is all that the process knows. */
  function node([script, ...rest], env = {}, withEnvFile = true) {
    const command = [...(withEnvFile ? ["--env-file=.env"] : []), join(example, script), ...rest];
    const running = promisify(execFile)(process.execPath, command, { cwd, env });
    t.after(() => running.child.kill("SIGKILL"));
    return running;
  }
  return { path, edit, node, requests, redis };
}

async function serve({ node }) {
  const exited = node(["remote.mjs", "serve", "task", "deployment.json"], {
    DITTO_EXAMPLE_WORKER_PORT: "0",
  });
  const nextLine = () => Promise.race([once(exited.child.stdout, "data"), exited]);
  await nextLine();
  function stop(signal) {
    exited.child.kill(signal);
    return nextLine();
  }
  return { stop, exited };
}

async function assertCompleted({ path, requests, redis }) {
  const opening = [
    { role: "system", content: config.system },
    { role: "user", content: input.prompt },
    { role: "user", content: guide[1].content },
  ];
  const [{ inputSchema: parameters, ...action }] = config.actions;
  const sent = (rest) => ({
    url: "/v1/chat/completions",
    authorization: "Bearer model-key",
    body: { model: "your-model-name", max_completion_tokens: 2048, n: 1, stream: false, ...rest },
  });
  assert.deepEqual(requests, [
    sent({ messages: opening, tools: [{ type: "function", function: { ...action, parameters } }] }),
    sent({
      messages: [
        ...opening,
        { role: "assistant", content: null, tool_calls: [toolCall] },
        { role: "tool", content: '{"characters":3,"token":"demo-1"}', tool_call_id: "call-1" },
      ],
    }),
  ]);
  assert.equal(readFileSync(path("task/answers/demo-1.md"), "utf8"), "3\n");

  const { DatabaseSync } = await import("node:sqlite");
  const database = new DatabaseSync(path("task/memory.sqlite"));
  const rows = database.prepare("SELECT memory_key, content, metadata FROM memories").all();
  database.close();
  assert.deepEqual(rows.map(Object.values), [["tutorial-demo-1", JSON.stringify(STORED), null]]);

  const { context } = JSON.parse(
    await redis.client.get(`ditto:context:${contextScopeKey(input.scope)}`),
  );
  assert.deepEqual(
    context.items.map(({ id }) => id),
    ["source-0", "source-1", "source-2", "decision", "observation"],
  );
}

async function assertFailed({ path, requests }, running, stderr, modelCalls) {
  await assert.rejects(running, { code: 1, stdout: "", stderr });
  assert.equal(requests.length, modelCalls);
  assert.equal(existsSync(path("task/answers")), false);
}

test(
  "the command line answers 3, and a second run finds that answer in memory",
  options,
  async (t) => {
    const scenario = await setUp(t);
    const { result, trace } = JSON.parse((await scenario.node(CLI)).stdout);
    assert.deepEqual(result, RESULT);
    const { graphs, ...counts } = trace;
    const tools = [{ text: input.text, token: input.token }];
    assert.deepEqual(counts, { modelCalls: 2, searches: 1, deliveries: 1, tools });
    assert.deepEqual(
      graphs.map(({ graphId, status, nodes }) => [graphId, status, nodes.length]),
      [
        ["main", "started", 13],
        ["main", "completed", 13],
      ],
    );
    await assertCompleted(scenario);

    assert.deepEqual(JSON.parse((await scenario.node(CLI)).stdout).result, RESULT);
    assert.deepEqual(scenario.requests[2].body.messages.at(-1), {
      role: "assistant",
      content: "3",
    });
  },
);

test(
  "a controller that knows only the token gets the same from remote Workers",
  options,
  async (t) => {
    const scenario = await setUp(t);
    const server = await serve(scenario);
    const deployment = readFileSync(scenario.path("deployment.json"), "utf8");
    assert.doesNotMatch(deployment, /model-key|worker-secret/);
    const hosts = JSON.parse(deployment).workers.map(({ address }) => address.hostId);
    assert.deepEqual(hosts, new Array(5).fill("worker-host"));

    await assertFailed(scenario, scenario.node(RUN, { [TOKEN]: "wrong" }, false), /401/, 0);
    const { stdout } = await scenario.node(RUN, { [TOKEN]: "worker-secret" }, false);
    assert.deepEqual(JSON.parse(stdout), RESULT);
    await assertCompleted(scenario);
    await server.stop("SIGINT");
    await server.exited;
  },
);

test(
  "a server that is told to stop answers the call in progress, and exits cleanly",
  options,
  async (t) => {
    const { promise: asked, resolve: onAsked } = Promise.withResolvers();
    const scenario = await setUp(t, () => new Promise(onAsked));
    const server = await serve(scenario);
    const { graphs, loop, deployment, ...rest } = shipped("agent.json");
    const nodes = graphs.main.nodes.slice(0, 5);
    const upToTheModel = { nodes, output: { $ref: "nodes.decision.output.finishReason" } };
    writeFileSync(
      scenario.path("agent.json"),
      JSON.stringify({ ...rest, graphs: { main: upToTheModel } }),
    );

    const running = scenario.node(RUN);
    const reply = await asked;
    await server.stop("SIGTERM");
    reply();
    assert.equal(JSON.parse((await running).stdout), "action_request");
    await server.exited;
  },
);

test(
  "a Worker without the tool's permission stops the run after one model call",
  options,
  async (t) => {
    const scenario = await setUp(t);
    scenario.edit("agent.json", "count-only", "no-tools");
    await assertFailed(
      scenario,
      scenario.node(CLI),
      /Permission denied: tools:count_characters/,
      1,
    );
  },
);

test("nothing runs when Redis has gone", options, async (t) => {
  const scenario = await setUp(t);
  await scenario.redis.stop();
  await assertFailed(scenario, scenario.node(CLI), /ECONNREFUSED/, 0);
});

test("a delivery id that is not a plain name is refused", options, async (t) => {
  const scenario = await setUp(t);
  scenario.edit("input.json", '"deliveryId": "', '"deliveryId": "../');
  await assertFailed(scenario, scenario.node(CLI), /deliveryId must be/, 0);
});
