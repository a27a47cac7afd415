// 200 streamed chats at once over HTTP, each with one tool call and a reply of 50 words. The model,
// each server and the clients have a process of their own.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { median, report } from "./measure.mjs";

const WORDS = 50;
const TOKEN = crypto.randomUUID();
const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };

export async function run({ atOnce = 200, chatsEach = 3, rounds = 5, execArgv = [] } = {}) {
  const children = [];
  const start = async (file, args, execArgv = []) => {
    children.push(fork(new URL(file, import.meta.url), args, { execArgv }));
    return (await once(children.at(-1), "message"))[0];
  };
  const agent = new Agent({ keepAlive: true });
  try {
    const model = await start("model-server.mjs", [WORDS]);
    const urls = {
      ours: await start("chat-server.mjs", ["ours", model, TOKEN], execArgv),
      theirs: await start("chat-server.mjs", ["theirs", model]),
    };
    const samples = { ours: [], theirs: [] };
    // The first round warms up.
    for (let round = 0; round <= rounds; round++) {
      for (const [name, url] of Object.entries(urls)) {
        const client = async () => {
          for (let made = 0; made < chatsEach; made++) await chat(url, agent);
        };
        const began = performance.now();
        await Promise.all(Array.from({ length: atOnce }, client));
        if (round > 0) samples[name].push((performance.now() - began) / atOnce / chatsEach);
      }
    }
    assert.equal(await countCompleted(urls.ours), (rounds + 1) * atOnce * chatsEach);
    const [ours, reference] = [samples.ours, samples.theirs].map(median);
    const label = `B16 a stored chat, ${atOnce} at once`;
    report(label, { ours, reference, name: "streamText", unit: "ms", atLeast: 1 });
    console.log(
      `   chats a second: ${Math.round(1000 / ours)} and ${Math.round(1000 / reference)}`,
    );
  } finally {
    agent.destroy();
    for (const child of children) if (child.connected) child.disconnect();
  }
}

async function chat(url, agent) {
  const messages = [{ id: "m1", role: "user", parts: [{ type: "text", text: "Where is A17?" }] }];
  const sent = request(`${url}/chat/assistant`, { method: "POST", headers, agent });
  sent.end(JSON.stringify({ id: crypto.randomUUID(), messages, trigger: "submit-message" }));
  const stream = await text((await once(sent, "response"))[0]);
  assert.equal(stream.split("word ").length - 1, WORDS, stream);
  assert.match(stream, /"tool-output-available".*"shipped".*"finishReason":"stop"/s);
}

async function countCompleted(url, after = "") {
  const page = await fetch(`${url}/runs?status=completed&limit=500${after}`, { headers });
  const { runs, next } = await page.json();
  return runs.length + (next ? await countCompleted(url, `&after=${next}`) : 0);
}
