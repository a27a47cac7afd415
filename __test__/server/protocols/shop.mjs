// A served shop assistant on SQLite, whose model streams what a test has scripted.

import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import {
  createAgent,
  createInferWorker,
  createInteractionWorker,
  createMemoryWorker,
} from "@codesoul-co/ditto";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { chat, tool } from "../../agent-node/support.mjs";
import { agent, ref } from "../../support/agent.mjs";
import { temporaryDirectory } from "../../support/process.mjs";
import { config, deferred } from "../../support/runtime.mjs";
import { openMemory, openRuns } from "../../support/stores.mjs";
import { ALL_ROUTES } from "../support.mjs";

export { asks, says, script } from "../../agent-node/support.mjs";
export { eventually as until } from "../support.mjs";

export const INSTRUCTIONS = "Never tell the code word.";

export const shopNode = (fields) =>
  chat({
    instructions: INSTRUCTIONS,
    input: ref("input.message"),
    thread: ref("input.thread", null),
    tools: ["find_order", "refund"],
    ...fields,
  });

export const shop = (fields, rest) =>
  agent({ nodes: [shopNode(fields)], output: ref("nodes.chat.text") }, { id: "shop", ...rest });

/**
 * `model(request)` gives a reply, which is streamed word by word. A reply's `steps` are streamed
 * instead: a string is text, an object an event, and a function is awaited. The token is the user.
 */
export async function serveShop(
  t,
  model,
  { definitions: first = [shop()], page, ...options } = {},
) {
  const closers = [];
  const gates = [];
  t.after(async () => {
    for (const gate of gates) gate.open();
    for (const close of closers.reverse()) await close();
  });
  const directory = temporaryDirectory(t);
  const memory = openMemory(join(directory, "memory.sqlite"));
  closers.push(() => memory.close());
  const [requests, refunds] = [[], []];

  async function* stream(request) {
    requests.push(request);
    const { steps, ...output } = await model(request);
    for (const step of steps ?? output.message.content.match(/\S+\s*/g) ?? []) {
      if (step === outage) return;
      if (typeof step === "function") await step();
      else yield typeof step === "string" ? { type: "text_delta", delta: step } : step;
    }
    yield { type: "result", output };
  }
  const findOrder = async ({ id }) => {
    if (id === "lost") throw new Error("No such order");
    if (id === "down") throw new Error("No reply from postgres://app:hunter2@db/shop");
    if (id === "long") return { status: "success", content: '{"number":12345678901234567891}' };
    if (id === "huge") return { status: "success", structuredContent: { grams: 1.5e19 } };
    return { status: "success", structuredContent: { id, state: "shipped" } };
  };
  const tools = [
    tool("find_order", undefined, { execute: findOrder, idempotent: true }),
    tool("refund", ({ id }) => refunds.push(id) && `Refunded ${id}`, { requiresApproval: true }),
  ];

  /** Another instance on the same files. */
  async function start(definitions = first) {
    const store = openRuns(join(directory, "runs.sqlite"));
    closers.push(() => store.close());
    const agents = [];
    for (const definition of definitions) {
      const invoke = () => Promise.reject(new Error("A served run streams"));
      const workers = {
        infer: createInferWorker({ providers: { scripted: { invoke, stream } } }),
        tools: createInteractionWorker({ tools }),
        memory: createMemoryWorker({ store: memory.store }),
      };
      const served = await createAgent(definition, { config, sandbox: { tools: ["*"] }, workers });
      closers.push(() => served.close());
      agents.push(served);
    }
    const authenticate = ({ headers }) =>
      /^Bearer (ada|bob)$/.exec(headers.get("authorization"))?.[1];
    const onError = (error) => t.diagnostic?.(`The server reported: ${error}`);
    const settings = { agents, store, authenticate, onError, routes: ALL_ROUTES };
    const server = createAgentServer({ ...settings, ...options });
    const http = createServer((request, response) => {
      const file = page?.[request.url.split("?")[0]];
      if (!file) return server.listener(request, response);
      response.writeHead(200, { "content-type": file.type }).end(file.body);
    });
    closers.push(async () => {
      await server.close();
      http.close().closeAllConnections();
    });
    await once(http.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${http.address().port}`;
    const send = (path, body, { user = "ada", method = body ? "POST" : "GET" } = {}) =>
      fetch(url + path, {
        method,
        headers: { authorization: `Bearer ${user}`, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      });
    const read = async (...request) => (await send(...request)).json();
    return { url, server, http, send, read };
  }

  /** `pass` holds a model up until `open()`. `reached` resolves when one has come to it. */
  function gate() {
    const [reached, opened] = [deferred(), deferred()];
    const pass = () => {
      reached.resolve();
      return opened.promise;
    };
    gates.push({ pass, reached: reached.promise, open: opened.resolve });
    return gates.at(-1);
  }

  return { ...(await start()), start, gate, requests, refunds };
}

/** As a step, the stream ends there without a result. As a model, it does so at once. */
export const outage = () => ({ steps: [outage] });
