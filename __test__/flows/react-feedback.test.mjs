// What the ReAct flow shows a model: the names of actions, and their results.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createInferWorker,
  createInteractionWorker,
  runReactFlow,
} from "@codesoul-co/ditto";
import { actionReply, question, reply, scripted } from "../support/models.mjs";
import { config } from "../support/runtime.mjs";

const text = (it) => ({ type: "text", text: it });
const action = (name) => ({
  name,
  inputSchema: {},
  target: { kind: "mcp", server: "s", toolName: name },
});

function react(provider, callTool, input, options) {
  const runtime = createDitto({ config, sandbox: { mcp: ["s"] }, ...options });
  runtime.register(createInferWorker({ providers: { provider } }));
  const s = { listTools: async () => ({ tools: [] }), callTool };
  runtime.register(createInteractionWorker({ mcp: { s } }));
  return runReactFlow(runtime, { ...question, ...input });
}

async function told(result, options) {
  const provider = scripted(actionReply([{ id: "a", name: "t", arguments: {} }]), "done");
  const flow = await react(provider, async () => result, { actions: [action("t")] }, options);
  return { ...provider.requests[1].messages.at(-1), flow };
}

const log = "A line of output that is long enough to matter";
const png = { type: "image", mimeType: "image/png", data: "AAAA" };
const link = { uri: "https://a.example/", title: "A" };
for (const [what, result, expected] of [
  ["texts", { content: [text("a"), text("b")] }, "a\nb"],
  ["nothing", { content: [] }, "(no content)"],
  ["a list that is data", { content: [{ type: "order" }] }, '[{"type":"order"}]'],
  [
    "data and its copy",
    { content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } },
    '{ "b": 2, "a": 1 }',
  ],
  [
    "a wrapped list",
    { content: [text("1"), text("x")], structuredContent: { result: [1, "x"] } },
    "1\nx",
  ],
  ["data that adds", { content: "3", structuredContent: { a: 3, b: 3 } }, '3\n{"a":3,"b":3}'],
  [
    "output among fields",
    { content: log, structuredContent: { log, code: 0 } },
    `${log}\n{"code":0}`,
  ],
  [
    "a reference that the data has",
    { structuredContent: link, references: [link, { uri: "b:" }] },
    `${JSON.stringify(link)}\n{"uri":"b:"}`,
  ],
  [
    "an image and its copy",
    { content: [text("See"), png], structuredContent: { content: [text("See"), png] } },
    [text("See"), { type: "image", mediaType: "image/png", data: "AAAA" }],
  ],
]) {
  test(`the model is told of ${what}`, async () => {
    assert.deepEqual((await told(result)).content, expected);
  });
}

test("an error is marked, and keeps the server's words", async () => {
  const { content, metadata } = await told({ isError: true, content: [text("No such city")] });
  assert.match(content, /^failed: MCP_TOOL_ERROR: .*\nNo such city$/);
  assert.equal(metadata.isError, true);
});

test("a long result is cut between characters, and its observation is whole", async () => {
  const long = "😀".repeat(60_000);
  const { content, flow } = await told({ content: [text(long), text(long), text("end")] });
  const notice = "[The result is cut: these are the first 100000 of 120003 characters.]";
  assert.ok(content === `${long}\n${"😀".repeat(40_000)}\n${notice}`);
  assert.ok(flow.observations[0].message.content[1].text === long);
});

test("what a host takes out of an observation stays out", async () => {
  const hide = async ({ node }, next) => {
    const output = await next();
    if (node !== "INTERACTION.OBSERVE") return output;
    return { ...output, message: { ...output.message, content: "hidden" } };
  };
  const result = { content: "secret", structuredContent: { more: "secret" } };
  assert.equal((await told(result, { middleware: [hide] })).content, "hidden");
});

test("names that a vendor would refuse are mapped there and back", async () => {
  const names = ["files.read", "files_read", "files/read", "2fa", "検索", "x".repeat(70)];
  const requests = [];
  const provider = {
    async invoke(request) {
      if (requests.push(request) > 1) return reply("done");
      return actionReply(request.actions.map(({ name }) => ({ id: name, name, arguments: {} })));
    },
  };
  const called = [];
  const callTool = async ({ name }) => called.push(name) && { content: [] };
  const input = { actions: names.map(action), toolChoice: { name: "2fa" } };
  const { samples } = await react(provider, callTool, input);
  const namesOf = (list) => list.map(({ name }) => name);
  assert.deepEqual([called, namesOf(samples[0].actionRequests)], [names, names]);

  const offered = namesOf(requests[0].actions);
  for (const name of offered) assert.match(name, /^[a-z_][\w-]{0,63}$/i);
  assert.deepEqual([offered[1], requests[0].toolChoice.name], ["files_read", "_2fa"]);
  const [asking, ...answers] = requests[1].messages.slice(1).map(({ metadata }) => metadata);
  assert.deepEqual([namesOf(asking.actionRequests), namesOf(answers)], [offered, offered]);
});
