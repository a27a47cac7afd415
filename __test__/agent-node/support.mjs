import { join } from "node:path";
import {
  compileAgent,
  createDitto,
  createInferWorker,
  createInteractionWorker,
  createMemoryWorker,
} from "@codesoul-co/ditto";
import { agent, ref } from "../support/agent.mjs";
import { temporaryDirectory } from "../support/process.mjs";
import { config, worker } from "../support/runtime.mjs";
import { openMemory } from "../support/stores.mjs";

export const chat = (fields) => ({
  id: "chat",
  kind: "agent",
  model: "m",
  input: ref("input"),
  retry: { maxAttempts: 3, delayMs: 0 },
  ...fields,
});

/** A definition whose result is the value of its agent node. */
export const assistant = (fields, rest) =>
  agent({ nodes: [chat(fields)], output: ref("nodes.chat") }, rest);

const usage = { inputTokens: 3, outputTokens: 1 };
export const says = (content, more) => ({
  message: { role: "assistant", content },
  finishReason: "stop",
  usage,
  ...more,
});

/** Each of `calls` is a tool's name, its arguments and perhaps an id. */
export const asks = (...calls) =>
  says("", {
    finishReason: "action_request",
    actionRequests: calls.map(([name, given = {}, id], at) => ({
      id: id ?? `c${at}`,
      name,
      arguments: given,
    })),
  });

/** Answers by how many replies its turn has had, so it needs no memory across a crash. */
export const script =
  (...replies) =>
  ({ messages }) => {
    const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    return replies[
      Math.min(turn.filter(({ role }) => role === "assistant").length, replies.length - 1)
    ];
  };

export const tool = (name, act, more) => ({
  name,
  description: `The tool ${name}`,
  inputSchema: { type: "object" },
  execute: async (given, context) => ({ status: "success", content: await act(given, context) }),
  ...more,
});

/** The built-in Workers around a model that is the function `answer`. `requests` are what it got. */
export function host(definition, answer, { tools = [], mcp, memory, nodes, ...options } = {}) {
  const requests = [];
  const invoke = async (request, call) => requests.push(request) && answer(request, call);
  const workers = [
    createInferWorker({ providers: { only: { invoke } } }),
    createInteractionWorker({ tools, mcp }),
    ...(memory ? [createMemoryWorker({ store: memory })] : []),
    ...(nodes ? [worker(nodes)] : []),
  ];
  const runtime = createDitto({
    config,
    sandbox: { tools: ["*"], mcp: ["*"] },
    workers,
    ...options,
  });
  const compiled = compileAgent(definition);
  return {
    compiled,
    runtime,
    requests,
    run: (input = "Hello", options) => compiled.run(runtime, input, options),
  };
}

export function temporaryMemory(t) {
  let memory;
  t.after(() => memory?.close());
  memory = openMemory(join(temporaryDirectory(t), "memory.sqlite"));
  return memory.store;
}

/** Each message as `role: content`. */
export const lines = (messages) => messages.map(({ role, content }) => `${role}: ${content}`);

/** What the tools of a turn gave. */
export const toolResults = ({ messages }) =>
  messages.filter(({ role }) => role === "tool").map(({ content }) => content);

/** Whether each call has an id of its own, and its result right behind it. */
export function isPaired(messages) {
  const expected = messages.flatMap(({ role, metadata }) =>
    role === "tool"
      ? []
      : [role, ...(metadata?.actionRequests ?? []).map(({ id }) => `tool ${id}`)],
  );
  const actual = messages.map(({ role, metadata }) =>
    role === "tool" ? `tool ${metadata.actionRequestId}` : role,
  );
  const results = actual.filter((it) => it.startsWith("tool"));
  return `${expected}` === `${actual}` && new Set(results).size === results.length;
}
