import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { openAssistant } from "../../examples/react-agent/host.mjs";
import { listen } from "../support/http.mjs";
import { projectRoot } from "../support/process.mjs";

const toolCall = (index, name, values) => ({
  index,
  id: `call-${index}`,
  type: "function",
  function: { name, arguments: JSON.stringify(values) },
});

/** Calls both tools at once, then repeats their answers. Every tenth request gets a 429. */
async function rateLimitedModel(t) {
  const seen = { requests: 0, refused: 0, running: 0, mostAtOnce: 0 };
  const origin = await listen(t, async (request, response) => {
    seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.running);
    const { messages } = await json(request);
    seen.running--;
    if (++seen.requests % 10 === 0) {
      seen.refused++;
      response.writeHead(429, { "retry-after": "0" }).end();
      return;
    }
    const answers = messages.filter(({ role }) => role === "tool");
    const calls = [
      toolCall(0, "count_characters", { text: messages[1].content }),
      toolCall(1, "local_time", { timeZone: "Nowhere" }),
    ];
    const deltas =
      answers.length > 0
        ? answers.map((it) => ({ content: `${it.tool_call_id}=${it.content}` }))
        : [{ tool_calls: calls }];
    const choices = [
      ...deltas.map((delta) => ({ delta })),
      { finish_reason: answers.length > 0 ? "stop" : "tool_calls" },
    ];
    response.end(
      `${choices.map((it) => `data: ${JSON.stringify({ choices: [it] })}\n\n`).join("")}data: [DONE]\n\n`,
    );
  });
  const env = {
    DITTO_SHARED_PROVIDERS: "primary",
    DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL: origin,
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
    DITTO_WORKER_INFER_MODEL_PROVIDER: "primary",
    DITTO_WORKER_INFER_MODEL: "scripted",
  };
  return { env, seen };
}

const unknownZone = "failed: TOOL_ERROR: Invalid time zone specified: Nowhere";
const answerFor = (characters) => `call-0=${JSON.stringify({ characters })}call-1=${unknownZone}`;

test("the server streams tool calls, their answers and the text", async (t) => {
  const { env } = await rateLimitedModel(t);
  const server = spawn(process.execPath, ["examples/react-agent/server.mjs"], {
    cwd: projectRoot,
    env: { ...env, PORT: "0" },
  });
  t.after(() => server.kill());
  const origin = `${(await once(server.stdout, "data"))[0]}`.trim();
  assert.match(await (await fetch(origin)).text(), /new EventSource/);

  const body = await (
    await fetch(`${origin}/events?${new URLSearchParams({ question: "A😀\n\nB?" })}`)
  ).text();
  const events = body
    .trim()
    .split("\n\n")
    .map((frame) => JSON.parse(frame.slice("data: ".length)));
  assert.deepEqual(
    events.map((it) => it.type),
    ["call", "call", "answer", "answer", "text", "text", "done"],
  );
  assert.deepEqual(events[0], {
    type: "call",
    id: "call-0",
    name: "count_characters",
    arguments: { text: "A😀\n\nB?" },
  });
  assert.equal(events.at(-1).answer, answerFor(6));
});

test("1,000 runs at once all complete on Workers of concurrency 4, despite rate limits", async (t) => {
  const { env, seen } = await rateLimitedModel(t);
  const { ask, close } = await openAssistant(env);
  const lengths = Array.from({ length: 1000 }, (_, run) => run + 1);
  const answers = lengths.map(async (length) => {
    for await (const event of ask("x".repeat(length)))
      if (event.type === "result") return event.value;
  });
  assert.deepEqual(await Promise.all(answers), lengths.map(answerFor));
  assert.deepEqual([seen.requests - seen.refused, seen.refused], [2000, 222]);
  assert.ok(seen.mostAtOnce <= 4);
  await close();
});
