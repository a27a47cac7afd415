// An agent node's steps, and the mistakes that go back to its model.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createHttpProvider,
  createInferWorker,
  failedNode,
  Sandbox,
  validateAgent,
} from "@codesoul-co/ditto";
import { agent, node, ref } from "../support/agent.mjs";
import { deferred, echo } from "../support/runtime.mjs";
import {
  asks,
  assistant,
  chat,
  host,
  isPaired,
  lines,
  says,
  script,
  tool,
  toolResults,
} from "./support.mjs";

const clock = tool("clock", () => "noon");

test("it offers its tools, calls those of a reply together, and gives the answer", async () => {
  const both = deferred();
  const tools = [
    tool("first", () => both.promise),
    tool("second", () => both.resolve("one") ?? "two"),
    clock,
  ];
  const definition = assistant({
    instructions: "Be brief.",
    tools: ["first", "second"],
    generation: { seed: 1 },
  });
  const { run, requests } = host(definition, script(asks(["first"], ["second"]), says("Done")), {
    tools,
  });
  const { messages, ...value } = await run();
  assert.deepEqual(value, {
    text: "Done",
    usage: { inputTokens: 6, outputTokens: 2, totalTokens: 8 },
    stopReason: "completed",
  });
  assert.deepEqual(lines(messages), [
    "user: Hello",
    "assistant: ",
    "tool: one",
    "tool: two",
    "assistant: Done",
  ]);
  const [, { actions, generation, messages: sent }] = requests;
  assert.deepEqual(
    actions,
    tools.slice(0, 2).map(({ execute, ...described }) => described),
  );
  assert.deepEqual(
    [generation, sent],
    [{ seed: 1 }, [{ role: "system", content: "Be brief." }, ...messages.slice(0, 4)]],
  );
});

test("each kind of mistake is that call's result, and the run goes on", async () => {
  const inputSchema = { type: "object", properties: { amount: { type: "number" } } };
  const tools = [
    tool("pay", () => "paid", { inputSchema, requiresApproval: true }),
    tool("jam", () => Promise.reject(new Error("The till is jammed"))),
    tool("hidden", () => "found"),
  ];
  const reply = asks(
    ["pay", { amount: "five" }],
    ["hidden"],
    ["jam"],
    ["pay", { amount: 5 }],
    ["jam"],
  );
  reply.actionRequests[4].mistake = "The arguments are not JSON";
  const { run } = host(assistant({ tools: ["pay", "jam"] }), script(reply, says("Sorry")), {
    tools,
  });
  const { text, messages } = await run("Pay", { onApproval: () => false });
  const results = messages.filter(({ role }) => role === "tool");
  const causes = [
    /amount/,
    /no tool called hidden. The tools are: pay, jam/,
    /till is jammed/,
    /APPROVAL_DENIED/,
    /not JSON/,
  ];
  for (const [at, cause] of causes.entries()) assert.match(results[at].content, cause);
  assert.deepEqual([text, results.every(({ metadata }) => metadata.isError)], ["Sorry", true]);
});

test("calls whose ids are empty or repeated run, and what is sent is always paired", async () => {
  const given = [
    { role: "tool", content: "of no call", metadata: { actionRequestId: "lost" } },
    {
      role: "assistant",
      content: "",
      metadata: { actionRequests: [{ id: "x", name: "clock", arguments: {} }] },
    },
    { role: "user", content: "Again" },
  ];
  const twice = asks(["clock", {}, "x"], ["clock", {}, "x"], ["clock", {}, ""]);
  const { run, requests } = host(
    assistant({ tools: ["clock"] }),
    script(twice, twice, says("Noon")),
    { tools: [clock] },
  );
  const { messages } = await run(given);
  assert.equal(messages.filter(({ content }) => content === "noon").length, 6);
  assert.ok(requests.every((request) => isPaired(request.messages)));
});

test("running out of steps is no answer, and runs no tool whose result nobody would read", async () => {
  let calls = 0;
  const options = { tools: [tool("clock", () => `${++calls}`)] };
  const endless = () => asks(["clock"]);
  const { messages, usage, ...value } = await host(
    assistant({ tools: ["clock"], maxSteps: 3 }),
    endless,
    options,
  ).run();
  const error = { code: "MAX_STEPS", message: "The agent had no answer after 3 steps (maxSteps)" };
  assert.deepEqual(
    [value, calls, isPaired(messages)],
    [{ error, stopReason: "max_steps" }, 2, true],
  );
  const wantsText = agent({ nodes: [chat({ tools: ["clock"] })], output: ref("nodes.chat.text") });
  await assert.rejects(
    host(wantsText, endless, options).run(),
    /nodes.chat.text. The agent had no answer after 20 steps/,
  );
});

test("an answer that misses outputFormat is sent back twice", async () => {
  const schema = {
    $defs: { n: { type: "number" } },
    type: "object",
    properties: { n: { $ref: "#/$defs/n" } },
  };
  const answering = (...texts) =>
    host(assistant({ outputFormat: { schema } }), () => says(texts.shift()));
  const mended = answering("No", '{"n":"1"}', 'Here: {"n":1}');
  assert.deepEqual((await mended.run()).output, { n: 1 });
  assert.match(mended.requests[2].messages.at(-1).content, /not accepted.*\/n/s);
  const { text, stopReason } = await answering("a", "b", "c", '{"n":1}').run();
  assert.deepEqual([text, stopReason], [undefined, "invalid_output"]);
});

test("an answer that was cut off says so, and an empty one is none", async () => {
  const cutOff = (content) =>
    host(assistant(), () => says(content, { finishReason: "length" })).run();
  const [some, none] = [await cutOff("It is"), await cutOff("")];
  assert.deepEqual(
    [some.text, some.stopReason, none.text, none.error.code],
    ["It is", "max_tokens", undefined, "MAX_TOKENS"],
  );
});

/** A vendor that gives each model's statuses in turn, and then answers with the model's name. */
function vendor(definition, statuses) {
  const asked = [];
  const fetch = async (_, { body }) => {
    const { model } = JSON.parse(body);
    asked.push(model);
    const status = statuses[model]?.shift();
    if (status) return Response.json({ error: { message: "Not now" } }, { status });
    return Response.json({
      choices: [{ message: { role: "assistant", content: model }, finish_reason: "stop" }],
    });
  };
  const baseUrl = "https://vendor.test/v1";
  const sandbox = new Sandbox(".", { network: [new URL(baseUrl).origin] });
  const provider = createHttpProvider({ kind: "openai-compatible", baseUrl, sandbox, fetch });
  return {
    ...host(definition, null, { workers: [createInferWorker({ providers: { provider } })] }),
    asked,
  };
}

test("passing failures are retried, and then the next model is tried", async () => {
  const cases = [
    [{ a: [429, 503] }, "a", "aaa"],
    [{ a: [429, 429, 429], b: [500] }, "b", "aaabb"],
    [{ a: [401] }, "b", "ab"],
  ];
  for (const [statuses, text, order] of cases) {
    const { run, asked } = vendor(assistant({ model: ["a", { model: "b" }] }), statuses);
    assert.deepEqual([(await run()).text, asked.join("")], [text, order]);
  }
  const error = await vendor(assistant(), { m: [401] })
    .run()
    .catch((error) => error);
  assert.deepEqual(
    [error.category, error.vendor.message, failedNode(error).nodeId],
    ["authentication", "Not now", "chat:1"],
  );
});

test("it takes its place among dependencies, conditions and forEach", async () => {
  const nodes = [
    node("topics", [], ["tea", "milk"]),
    chat({
      dependsOn: ["topics"],
      forEach: { items: ref("nodes.topics") },
      input: ref("item"),
      tools: ["clock"],
    }),
    chat({ id: "never", dependsOn: ["topics"] }),
    node("after", ["chat"], { $map: { items: ref("nodes.chat"), value: ref("item.text") } }),
  ];
  const definition = agent({ nodes, conditions: [{ from: "topics", to: "never", when: false }] });
  const answer = ({ messages }) =>
    messages.length === 1 ? asks(["clock"]) : says(`${messages[0].content} at noon`);
  const { compiled, runtime } = host(definition, answer, { tools: [clock], nodes: echo });
  const events = [];
  for await (const event of compiled.stream(runtime, null, { concurrency: 1 })) events.push(event);
  const { after, never } = events.at(-1).value;
  assert.deepEqual([after, never], [["tea at noon", "milk at noon"], null]);
  const started = events.filter(
    ({ type, nodeId }) => type === "node.started" && nodeId.startsWith("chat[1]"),
  );
  assert.deepEqual(
    started.map(({ nodeId }) => nodeId),
    ["chat[1]:tools", "chat[1]:1", "chat[1]:1:clock", "chat[1]:2"],
  );
});

test("MCP tools are offered by server, under names that vendors take", async () => {
  const listed = ["pages.search", "clock", "delete"].map((name) => ({
    name,
    inputSchema: { type: "object" },
  }));
  const server = {
    listTools: async () => ({ tools: listed }),
    callTool: async ({ name }) => ({ content: [{ type: "text", text: name }] }),
  };
  const options = { tools: [clock], mcp: { wiki: server, notes: server } };
  const callAll = ({ actions, messages }) =>
    messages.length === 1 ? asks(...actions.map(({ name }) => [name])) : says("Done");
  const { run, requests } = host(
    assistant({ tools: ["wiki/*", "notes/delete", "clock"] }),
    callAll,
    options,
  );
  const results = (await run()).messages.filter(({ role }) => role === "tool");
  assert.deepEqual(
    results.map(({ content }) => content),
    ["noon", "pages.search", "clock", "delete", "delete"],
  );
  assert.ok(requests[0].actions.every(({ name }) => /^[\w-]{1,64}$/.test(name)));
  await assert.rejects(
    host(assistant({ tools: ["wiki/serach"] }), callAll, options).run(),
    /has no tool serach; it has: pages.search/,
  );
  await assert.rejects(
    host(assistant({ tools: ["clokc"] }), callAll, options).run(),
    /Unknown tool: clokc/,
  );
});

test("a Graph is a tool, and may have an agent node of its own", async () => {
  const inputSchema = { type: "object", required: ["topic"] };
  const research = {
    nodes: [
      node("note", [], ref("input.topic")),
      chat({
        id: "expert",
        model: "small",
        dependsOn: ["note"],
        input: ref("nodes.note"),
        tools: ["clock"],
      }),
    ],
    output: ref("nodes.expert.text"),
  };
  const definition = assistant(
    { tools: [{ graph: "research", description: "Asks an expert", inputSchema }] },
    { graphs: { research } },
  );
  const outer = script(asks(["research", { topic: "tea" }], ["research"]), says("Done"));
  const inner = script(asks(["clock"]), says("Tea is at noon"));
  const places = [];
  const middleware = [({ execution }, next) => places.push(execution.nodeId) && next()];
  const answer = (request) => (request.model.model === "small" ? inner : outer)(request);
  const { messages, usage } = await host(definition, answer, {
    tools: [clock],
    nodes: echo,
    middleware,
  }).run();
  assert.deepEqual([messages[2].content, usage.totalTokens], ["Tea is at noon", 16]);
  assert.match(messages[3].content, /topic/);
  assert.deepEqual(
    places.slice(1, 5),
    ["note", "expert:tools", "expert:1", "expert:1:clock"].map((it) => `chat:1:research:${it}`),
  );
});

test("arguments that a Graph cannot begin with go back to the model", async () => {
  const research = {
    nodes: [node("note", [], "begun"), chat({ id: "expert", input: ref("input.topic") })],
  };
  const definition = assistant(
    { tools: [{ graph: "research", description: "Asks an expert", inputSchema: {} }] },
    { graphs: { research } },
  );
  const answer = script(asks(["research", { topic: " " }], ["research"]), says("Sorry"));
  const nodes = { "T.ECHO": () => assert.fail("The Graph began") };
  const [empty, missing] = toolResults(await host(definition, answer, { nodes }).run());
  assert.match(empty, /INVALID_ARGUMENTS.*input is an empty text/);
  assert.match(missing, /INVALID_ARGUMENTS.*missing reference input.topic/);
});

test("its fields are checked when it is compiled, or else when they are known", async () => {
  const loop = { graph: "main", description: "Itself", inputSchema: {} };
  const cases = [
    [{ maxSteps: 0 }, "/maxSteps", /positive integer/],
    [{ instruction: "x" }, "/instruction", /unknown field/],
    [{ type: "A.B" }, "/type", /unknown field/],
    [{ input: [1] }, "/input", /a text, a list of parts or a list of messages/],
    [{ model: [] }, "/model", /empty/],
    [{ thread: "" }, "/thread", /nonempty/],
    [{ tools: ["a", "a"] }, "/tools/1", /duplicate/],
    [{ tools: ["wiki/"] }, "/tools/0", /server\/name/],
    [{ tools: [{ ...loop, graph: "other" }] }, "/tools/0/graph", /unknown Graph other/],
    [{ outputFormat: { schema: { type: "text" } } }, "/outputFormat/schema", /schema/],
  ];
  for (const [fields, path, message] of cases) {
    const [problem] = validateAgent(assistant(fields));
    assert.equal(problem?.path, `/graphs/main/nodes/0${path}`);
    assert.match(problem.message, message);
  }
  assert.equal(validateAgent(assistant({ tools: [loop] }))[0].code, "CYCLIC_GRAPH");
  const error = await host(assistant(), null)
    .run({ message: "Hi" })
    .catch((error) => error);
  assert.deepEqual(
    [error.diagnostic.path, failedNode(error).nodeId],
    ["/graphs/main/nodes/0/input", "chat"],
  );
});

test("a call without an id in the input is refused before the model is asked", async () => {
  const running = host(assistant(), () => says("A"));
  const asked = { role: "assistant", content: "", metadata: { actionRequests: [{ name: "a" }] } };
  await assert.rejects(running.run([asked]), { code: "INVALID_INPUT", message: /action\.id/ });
  assert.deepEqual(running.requests, []);
});

test("a sandbox that allows the tools but not the model's origin is named as the cause", async () => {
  const sandbox = new Sandbox(".", { tools: ["*"] });
  const baseUrl = "https://model.test/v1";
  const fetch = () => assert.fail("nothing is sent");
  const { invoke } = createHttpProvider({ kind: "openai-compatible", baseUrl, sandbox, fetch });
  await assert.rejects(host(assistant(), invoke).run(), {
    message: /^Permission denied: network:https:\/\/model\.test \(.*the option sandbox replaces/,
  });
});
