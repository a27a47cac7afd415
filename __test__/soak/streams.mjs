// npm run soak:streams -- [--minutes 10] [--streams 1000]
//
// Holds streams of /chat, /v1 and /runs open on one server, and fails if that server's memory grows
// or a reply is not whole. Half of the streams last the whole time, and some of those are not read
// until the end. The others take one turn after another, and some break off and rejoin.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { deferred } from "../support/runtime.mjs";
import { findGrowth } from "./gauges.mjs";

const READINGS = 30;
const SECONDS_A_WORD = 2;

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "10" },
    streams: { type: "string", default: "1000" },
  },
});
const [seconds, streams] = [Math.ceil(values.minutes * 60), Number(values.streams)];
assert.ok(seconds > 0 && streams > 0, "--minutes and --streams take positive numbers");

const token = crypto.randomUUID();
const server = fork(new URL("streams-server.mjs", import.meta.url), [token, SECONDS_A_WORD], {
  execArgv: ["--expose-gc"],
});
const [url] = await once(server, "message");

async function send(path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const sent = request(url + path, { method: body ? "POST" : "GET", headers, agent: false });
  const [response] = await once(sent.end(body && JSON.stringify(body)), "response");
  if (response.statusCode >= 300 || response.statusCode === 204)
    assert.fail(`${path}: ${response.statusCode} ${await text(response)}`);
  return response;
}

const chat = (id, text) =>
  send("/chat/test", { id, message: { role: "user", parts: [{ type: "text", text }] } });

/** Each opens a stream whose reply has so many words. */
const OPENERS = [
  chat,
  (_, content) =>
    send("/v1/chat/completions", {
      model: "test",
      stream: true,
      messages: [{ role: "user", content }],
    }),
  async (id, message) => {
    await text(await send("/runs", { id, input: { message } }));
    return send(`/runs/${id}/events`);
  },
  async (id, words) => {
    const first = await chat(id, words);
    await once(first, "data");
    first.destroy();
    return send(`/chat/test/${id}/stream`);
  },
];

let [open, replies, isOver] = [0, 0, false];
const over = deferred();

async function hold(opener, words, isRead) {
  const response = await opener(crypto.randomUUID(), String(words));
  open++;
  if (!isRead) await over.promise;
  const deltas = (await text(response)).match(/"delta":(\{"content":)?"(word )+"/g) ?? [];
  assert.equal(deltas.join("").split("word ").length - 1, words);
  open--;
  replies++;
}

/** They begin spread over these seconds, so that they do not all write and end at once. */
const RAMP = Math.min(30, seconds / 4);

async function client(_, n) {
  await sleep((RAMP * 1000 * n) / streams);
  const opener = OPENERS[n % OPENERS.length];
  const kind = Math.floor(n / OPENERS.length) % 10;
  if (kind < 5) return hold(opener, Math.ceil((seconds + 2 * RAMP) / SECONDS_A_WORD), kind > 0);
  while (!isOver) await hold(opener, 15 + (n % 31), true);
}

async function watch() {
  await sleep(RAMP * 1000);
  const [readings, began] = [[], Date.now()];
  while (readings.length < READINGS) {
    await sleep(began + (seconds * 1000 * (readings.length + 1)) / READINGS - Date.now());
    server.send("read");
    readings.push({ open, replies, ...(await once(server, "message"))[0] });
    console.log(JSON.stringify(readings.at(-1)));
  }
  isOver = true;
  over.resolve();
  return readings;
}

const [readings] = await Promise.all([watch(), ...Array.from({ length: streams }, client)]);
server.disconnect();
const fewest = Math.min(...readings.slice(READINGS / 3).map(({ open }) => open));
const problems = findGrowth(readings);
// Between one turn and the next, a client has no stream for a moment.
if (fewest < streams * 0.9) problems.push(`only ${fewest} streams were open`);
console.log(problems.join("\n") || `Flat over ${seconds} s, with ${replies} whole replies`);
process.exitCode = problems.length > 0 ? 1 : 0;
