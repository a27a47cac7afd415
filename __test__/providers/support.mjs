import { createHttpProvider } from "@codesoul-co/ditto/worker/infer/providers";

export const KINDS = ["openai-compatible", "anthropic", "gemini"];
export const anywhere = { assert() {} };
export const hello = { model: { model: "m" }, messages: [{ role: "user", content: "hi" }] };
export const call = () => ({ signal: new AbortController().signal });

/** A provider whose `fetch` is `respond`. Its `requests` are the arguments of each call. */
export function stubbed(kind, respond, options = {}) {
  const requests = [];
  const fetch = async (url, init) => {
    requests.push({ url, ...init });
    return respond();
  };
  const baseUrl = "http://127.0.0.1/v1/";
  return {
    ...createHttpProvider({ kind, baseUrl, sandbox: anywhere, fetch, ...options }),
    requests,
  };
}

/** The request that a provider makes for `input`. */
export async function requestFor(kind, input, options) {
  const provider = stubbed(kind, () => Response.json(REPLIES[kind]), options);
  await provider.invoke({ ...hello, ...input }, call());
  return provider.requests[0];
}

export const bodyFor = async (...values) => JSON.parse((await requestFor(...values)).body);

export const outputFor = (kind, reply) =>
  stubbed(kind, () => Response.json(reply)).invoke(hello, call());

/** Server-sent events with the given data; objects are written as JSON. */
export const sse = (...frames) =>
  frames
    .map((data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`)
    .join("");

/** The events of a stream and then, if it failed, `{ code, message }`. */
export async function drain(stream) {
  const events = [];
  try {
    for await (const event of stream) events.push(event);
  } catch ({ code, message }) {
    events.push({ code, message });
  }
  return events;
}

/** `drain` for a body that arrives in the given chunks. */
export function eventsFor(kind, ...chunks) {
  const start = (body) => {
    for (const chunk of chunks) body.enqueue(Buffer.from(chunk));
    body.close();
  };
  const provider = stubbed(kind, () => new Response(new ReadableStream({ start })));
  return drain(provider.stream(hello, call()));
}

export const invalidOutput = (message) => ({ code: "INVALID_MODEL_OUTPUT", message });
export const text = (delta) => ({ type: "text_delta", delta });
export const reasoning = (delta) => ({ type: "reasoning_delta", delta });
export const action = (index, id, name, delta) => ({
  type: "action_delta",
  index,
  id,
  name,
  delta,
});

/** Each protocol's shortest way to say "ok". */
export const REPLIES = {
  "openai-compatible": { choices: [{ message: { content: "ok" }, finish_reason: "stop" }] },
  "openai-responses": {
    status: "completed",
    output: [{ type: "message", content: [{ type: "output_text", text: "ok" }] }],
  },
  anthropic: { content: [{ type: "text", text: "ok" }], stop_reason: "end_turn" },
  gemini: { candidates: [{ content: { parts: [{ text: "ok" }] }, finishReason: "STOP" }] },
};

/** Each protocol's reply with one call of `lookup`. `written` is the arguments as the model wrote them. */
export const CALLS = {
  "openai-compatible": (id, written, isCutOff) => ({
    choices: [
      {
        message: { tool_calls: [{ id, function: { name: "lookup", arguments: written } }] },
        finish_reason: isCutOff ? "length" : "tool_calls",
      },
    ],
  }),
  "openai-responses": (call_id, written, isCutOff) => ({
    status: isCutOff ? "incomplete" : "completed",
    output: [{ type: "function_call", call_id, name: "lookup", arguments: written }],
  }),
  anthropic: (id, input, isCutOff) => ({
    content: [{ type: "tool_use", id, name: "lookup", input }],
    stop_reason: isCutOff ? "max_tokens" : "tool_use",
  }),
  gemini: (id, args, isCutOff) => ({
    candidates: [
      {
        content: { parts: [{ functionCall: { id, name: "lookup", args } }] },
        finishReason: isCutOff ? "MAX_TOKENS" : "STOP",
      },
    ],
  }),
};

/** The messages that go on from `output`, through JSON as in a stored run, with `content` for each call. */
export function continued({ message, actionRequests = [] }, content = "found") {
  const results = actionRequests.map(({ id, name }) => ({
    role: "tool",
    content,
    metadata: { actionRequestId: id, name },
  }));
  const turn = { ...message, metadata: { ...message.metadata, actionRequests } };
  return JSON.parse(JSON.stringify([...hello.messages, turn, ...results]));
}

export const lookup = { name: "lookup", inputSchema: { type: "object" }, target: { kind: "tool" } };
export const generation = {
  seed: 7,
  stop: ["END"],
  maxTokens: 9,
  topK: 3,
  topP: 0.5,
  temperature: 0,
};

/** A finished tool round, as a caller writes it for any protocol. */
export const toolRound = [
  { role: "system", content: "Be brief." },
  { role: "user", content: "Look.", metadata: { private: true } },
  {
    role: "assistant",
    content: "",
    metadata: { actionRequests: [{ id: "c1", name: "lookup", arguments: { z: 1, a: 2 } }] },
  },
  { role: "tool", content: '{"found":1}', metadata: { actionRequestId: "c1", name: "lookup" } },
  { role: "system", content: "Be kind." },
  { role: "user", content: [{ native: true }] },
];
