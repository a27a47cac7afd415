// Spans as the real SDK records them. Names come from the semantic conventions' own package.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import {
  createAgent,
  createDitto,
  createHttpTransport,
  createInferWorker,
  createInteractionWorker,
  createWorkerHttpHandler,
  graph,
  graphStep,
  loop,
} from "@codesoul-co/ditto";
import { openTelemetry } from "@codesoul-co/ditto/opentelemetry";
import { SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-node";
import * as names from "@opentelemetry/semantic-conventions/incubating";
import { tool } from "../interaction/support.mjs";
import { stubbed } from "../providers/support.mjs";
import { listen } from "../support/http.mjs";
import { never, question, reply, scripted, user } from "../support/models.mjs";
import { config } from "../support/runtime.mjs";

const [SAMPLE, TOOL] = ["INFER.REASONING.SAMPLE", "INTERACTION.ACT.TOOL"];
const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const hostTracer = trace.getTracer("host");

/** The spans of `work`, run under one called `host`, by their paths from the root. */
async function traced(work) {
  exporter.reset();
  await hostTracer.startActiveSpan("host", (span) => work().finally(() => span.end()));
  const spans = exporter.getFinishedSpans();
  const pathOf = ({ name, parentSpanContext }) => {
    const parent = spans.find((it) => it.spanContext().spanId === parentSpanContext?.spanId);
    return parent ? `${pathOf(parent)} > ${name}` : name;
  };
  const paths = spans.map(pathOf);
  return { spans, paths: paths.toSorted(), named: (name) => spans.find((it) => it.name === name) };
}

const options = (provider, tools = [tool("find")]) => ({
  config,
  sandbox: { tools: ["*"] },
  telemetry: openTelemetry(),
  workers: [createInferWorker({ providers: { provider } }), createInteractionWorker({ tools })],
});
const find = { call: { id: "c1", name: "find", arguments: { query: "private" } } };
const answering = graph("answer")
  .node("look", TOOL, [], () => find)
  .node("say", SAMPLE, ["look"], () => question);

test("a Loop, its Graphs, their Nodes and the model calls nest under the active span", async () => {
  const runtime = createDitto(options(scripted("ok")));
  const plan = loop({
    id: "chat",
    *plan() {
      return yield* graphStep(answering, {});
    },
  });
  const { paths, named } = await traced(() => runtime.loop(plan, {}));
  const inGraph = "host > loop chat > graph answer";
  assert.deepEqual(paths, [
    "host",
    "host > loop chat",
    inGraph,
    `${inGraph} > ${SAMPLE}`,
    `${inGraph} > ${SAMPLE} > chat m`,
    `${inGraph} > execute_tool find`,
  ]);
  const {
    "ditto.run.id": run,
    "ditto.execution.id": _,
    ...rest
  } = named("execute_tool find").attributes;
  assert.equal(named(SAMPLE).attributes["ditto.run.id"], run);
  assert.deepEqual(rest, {
    "ditto.node.type": TOOL,
    "ditto.graph.id": "answer",
    "ditto.node.id": "look",
    [names.ATTR_GEN_AI_OPERATION_NAME]: names.GEN_AI_OPERATION_NAME_VALUE_EXECUTE_TOOL,
    [names.ATTR_GEN_AI_TOOL_NAME]: "find",
    [names.ATTR_GEN_AI_TOOL_CALL_ID]: "c1",
  });
});

test("a model call follows the GenAI conventions", async () => {
  const usageMetadata = {
    promptTokenCount: 5,
    candidatesTokenCount: 2,
    thoughtsTokenCount: 1,
    cachedContentTokenCount: 4,
  };
  const candidates = [{ content: { parts: [{ text: "1" }] }, finishReason: "STOP" }];
  const provider = stubbed("gemini", () => Response.json({ candidates, usageMetadata }));
  const generation = { temperature: 0, topP: 1, topK: 3, maxTokens: 9, seed: 7 };
  const input = { ...question, generation, outputFormat: { schema: {} } };
  const { named } = await traced(() => createDitto(options(provider)).invoke(SAMPLE, input));
  const { kind, attributes } = named("generate_content m");
  assert.equal(kind, SpanKind.CLIENT);
  assert.deepEqual(attributes, {
    [names.ATTR_GEN_AI_OPERATION_NAME]: names.GEN_AI_OPERATION_NAME_VALUE_GENERATE_CONTENT,
    [names.ATTR_GEN_AI_PROVIDER_NAME]: names.GEN_AI_PROVIDER_NAME_VALUE_GCP_GEMINI,
    [names.ATTR_GEN_AI_OUTPUT_TYPE]: names.GEN_AI_OUTPUT_TYPE_VALUE_JSON,
    [names.ATTR_GEN_AI_REQUEST_MODEL]: "m",
    [names.ATTR_GEN_AI_REQUEST_TEMPERATURE]: 0,
    [names.ATTR_GEN_AI_REQUEST_TOP_P]: 1,
    [names.ATTR_GEN_AI_REQUEST_TOP_K]: 3,
    [names.ATTR_GEN_AI_REQUEST_MAX_TOKENS]: 9,
    [names.ATTR_GEN_AI_REQUEST_SEED]: 7,
    [names.ATTR_GEN_AI_RESPONSE_FINISH_REASONS]: ["stop"],
    [names.ATTR_GEN_AI_USAGE_INPUT_TOKENS]: 5,
    [names.ATTR_GEN_AI_USAGE_OUTPUT_TOKENS]: 3,
    [names.ATTR_GEN_AI_USAGE_REASONING_OUTPUT_TOKENS]: 1,
    [names.ATTR_GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS]: 4,
  });
});

test("each model call of a trajectory has a span", async () => {
  const node = "INFER.REASONING.TRAJECTORY";
  const input = {
    ...question,
    strategy: { name: "self-consistency", options: { parallel: true } },
  };
  const runtime = createDitto(options(scripted('{"answer":"a"}')));
  const { paths } = await traced(() => runtime.invoke(node, input));
  assert.deepEqual(paths.slice(2), Array(3).fill(`host > ${node} > chat m`));
});

function greeter(provider) {
  const definition = {
    version: 1,
    id: "greeter",
    graphs: { main: { nodes: [{ id: "say", type: SAMPLE, input: question }], output: null } },
    loop: {
      entry: "only",
      maxIterations: 1,
      state: {},
      steps: { only: { graph: "main", input: null, transitions: [{ end: "completed" }] } },
      output: null,
    },
  };
  const { workers, ...rest } = options(provider);
  return createAgent(definition, { ...rest, workers: { infer: workers[0] } });
}

test("a streamed Agent has a span, and a provider's own spans fall under its model call", async () => {
  const provider = {
    async *stream() {
      yield { type: "text_delta", delta: "ok" };
      hostTracer.startSpan("read").end();
      yield { type: "result", output: reply("ok", { usage: { outputTokens: 1 } }) };
    },
  };
  const agent = await greeter(provider);
  const { paths, named } = await traced(async () => {
    for await (const _ of agent.stream({}));
  });
  assert.equal(
    paths.at(-1),
    `host > invoke_agent greeter > graph main > ${SAMPLE} > chat m > read`,
  );
  assert.deepEqual(named("invoke_agent greeter").attributes, {
    [names.ATTR_GEN_AI_OPERATION_NAME]: names.GEN_AI_OPERATION_NAME_VALUE_INVOKE_AGENT,
    [names.ATTR_GEN_AI_AGENT_NAME]: "greeter",
  });
  const { attributes } = named("chat m");
  assert.equal(attributes[names.ATTR_GEN_AI_REQUEST_STREAM], true);
  assert.equal(attributes[names.ATTR_GEN_AI_USAGE_OUTPUT_TOKENS], 1);
});

test("concurrent runs keep their spans apart", async () => {
  const runtime = createDitto(options(scripted(() => turn("ok"))));
  const run = (name) =>
    hostTracer.startActiveSpan(name, (span) =>
      runtime.run(answering, {}).finally(() => span.end()),
    );
  const { paths } = await traced(() => Promise.all(["a", "b"].map(run)));
  const under = (name) => paths.filter((path) => path.startsWith(`host > ${name} >`)).length;
  assert.deepEqual([under("a"), under("b")], [4, 4]);
});

const failures = ({ spans }) =>
  spans
    .filter(({ status }) => status.code === SpanStatusCode.ERROR)
    .map(({ name, attributes }) => `${name}: ${attributes[names.ATTR_ERROR_TYPE]}`);

test("a thrown error marks its spans and keeps its identity", async () => {
  const error = new RangeError("private");
  const tools = [tool("find", { execute: () => Promise.reject(error) })];
  const run = () => createDitto(options(scripted("ok"), tools)).run(answering, {});
  const found = await traced(() => assert.rejects(run(), (thrown) => thrown === error));
  assert.deepEqual(failures(found), ["execute_tool find: RangeError", "graph answer: RangeError"]);
  const said = found.spans.map(({ attributes, events, status }) => [attributes, events, status]);
  assert.doesNotMatch(JSON.stringify(said), /private/);
});

test("a checkpointed Agent has the same spans, also when it is suspended", async () => {
  const agent = await greeter(scripted("ok"));
  const run = (rest) =>
    agent.run({}, { stateCheckpoint: { id: "1", version: "1", save() {} }, ...rest });
  const finished = await traced(run);
  assert.deepEqual(finished.paths, (await traced(() => agent.run({}))).paths);
  assert.deepEqual([finished.paths.length, failures(finished)], [5, []]);
  const beforeNode = () => ({ suspend: true });
  const suspended = await traced(() => assert.rejects(run({ beforeNode })));
  assert.deepEqual([suspended.paths.length, failures(suspended)], [3, []]);
});

test("a failure that is reported as data marks its span too", async () => {
  const provider = stubbed("anthropic", () => new Response("", { status: 529 }));
  const found = await traced(() => createDitto(options(provider)).invoke(SAMPLE, question));
  assert.deepEqual(failures(found), [
    "chat m: PROVIDER_HTTP_ERROR",
    `${SAMPLE}: PROVIDER_HTTP_ERROR`,
  ]);
  assert.equal(found.named("chat m").attributes[names.ATTR_HTTP_RESPONSE_STATUS_CODE], 529);
});

test("the span of a provider that never answers ends at the deadline", async () => {
  const workers = [createInferWorker({ providers: { stuck: scripted(never) }, timeoutMs: 5 })];
  const found = await traced(() => createDitto({ ...options(), workers }).invoke(SAMPLE, question));
  assert.deepEqual(failures(found), ["chat m: TimeoutError", `${SAMPLE}: TIMEOUT`]);
});

test("payloads are recorded only on request, and one without JSON text is left out", async () => {
  const input = { ...question, messages: [user("private")], metadata: { big: 1n } };
  const run = (telemetry) =>
    traced(() => createDitto({ ...options(scripted("private")), telemetry }).invoke(SAMPLE, input));
  const { spans } = await run(openTelemetry());
  assert.doesNotMatch(JSON.stringify(spans.map((span) => span.attributes)), /private/);
  const { named } = await run(openTelemetry({ capturePayloads: true }));
  const { "ditto.input": sent, "ditto.output": answered } = named("chat m").attributes;
  assert.deepEqual([JSON.parse(sent), JSON.parse(answered)], [input.messages, reply("private")]);
  assert.ok(!("ditto.input" in named(SAMPLE).attributes));
});

test("the trace goes on in a remote Worker, and an untraced envelope has no extra field", async (t) => {
  const token = "token";
  const server = createDitto({ ...options(scripted("ok")), hostId: "far" });
  // The server starts outside any span, so only the envelope can link the two ends.
  const origin = await listen(t, createWorkerHttpHandler(server, { token }));
  const http = createHttpTransport({ id: "http", url: `${origin}/ditto/invoke`, token });
  const sent = [];
  const invoke = (envelope, ...rest) => sent.push(envelope) && http.invoke(envelope, ...rest);
  const call = (extra) => {
    const client = createDitto({ config, transports: [{ id: "http", invoke }], ...extra });
    const [{ address, capabilities }] = server.workers();
    client.registerRemote({ address, capabilities, transportId: "http" });
    return traced(() => client.invoke(SAMPLE, question));
  };

  const { paths, named } = await call({ telemetry: openTelemetry() });
  assert.equal(paths.at(-1), `host > ${SAMPLE} > ${SAMPLE} > chat m`);
  const served = named(SAMPLE);
  assert.deepEqual([served.kind, served.parentSpanContext.isRemote], [SpanKind.SERVER, true]);

  assert.ok((await call({})).paths.includes(`${SAMPLE} > chat m`));
  assert.deepEqual(
    sent.map((envelope) => "traceContext" in envelope),
    [true, false],
  );
});

test("a Runtime without the option makes no spans", async () => {
  const { telemetry: _, ...untraced } = options(scripted("ok"));
  assert.deepEqual((await traced(() => createDitto(untraced).run(answering, {}))).paths, ["host"]);
});
