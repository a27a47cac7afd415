// When native I/O keeps a process alive, and what happens when its thread is terminated.

import assert from "node:assert/strict";
import { test } from "node:test";
import { listen } from "../support/http.mjs";
import { runModule } from "../support/process.mjs";
import { skipWithoutRedis, startRedis } from "../support/redis.mjs";

const options = { skip: skipWithoutRedis() };
const backends = import.meta.resolve("@codesoul-co/ditto/backends");
const providers = import.meta.resolve("@codesoul-co/ditto/worker/infer/providers");
process.env.NO_PROXY = "127.0.0.1";

async function setUp(t) {
  const redis = await startRedis();
  t.after(redis.stop);
  const origin = await listen(t, (request, response) => {
    if (request.url.startsWith("/endless")) response.write("x");
    else setTimeout(() => response.end("done"), request.url === "/slow" ? 300 : 0);
  });
  return `
    const { connectRedis, nativeFetch } = await import("${backends}");
    const client = await connectRedis("${redis.url}");
    const origin = "${origin}";`;
}

test("a pending call keeps the process alive, and idle connections do not", options, async (t) => {
  const source = `${await setUp(t)}
    await nativeFetch(origin + "/endless");
    nativeFetch(origin + "/slow").then((it) => it.text()).then(async (text) => console.log(text, await client.get("k")));`;
  assert.equal(await runModule(source), "done null");
});

test("200 worker threads are terminated in the middle of native I/O", options, async (t) => {
  const work = `${await setUp(t)}
    const { parentPort } = await import("node:worker_threads");
    const forever = async (call) => { for (;;) await call(); };
    const { createHttpProvider } = await import("${providers}");
    const settings = { kind: "openai-compatible", sandbox: { assert() {} }, fetch: nativeFetch };
    const model = (baseUrl) => createHttpProvider({ ...settings, baseUrl });
    const input = { model: { model: "m" }, messages: [{ role: "user", content: "x" }] };
    model(origin + "/endless").stream(input).next();
    const ask = () => model(origin).invoke(input).catch(({ code }) => {
      if (code !== "INVALID_MODEL_OUTPUT") throw new Error("The server was not reached");
    });
    await ask();
    forever(ask);
    for (let loop = 0; loop < 16; loop++) forever(() => client.get("k"));
    forever(() => client.eval("error()", {}).catch(() => {}));
    parentPort.postMessage("busy");`;
  const source = `
    import { once } from "node:events";
    import { setTimeout } from "node:timers/promises";
    import { Worker } from "node:worker_threads";
    const url = new URL("data:text/javascript," + encodeURIComponent(${JSON.stringify(work)}));
    let ended = 0;
    await Promise.all([1, 2].map(async () => {
      for (let round = 0; round < 100; round++, ended++) {
        const worker = new Worker(url, { execArgv: [] });
        await once(worker, "message");
        await setTimeout(round % 5);
        await worker.terminate();
      }
    }));
    console.log(ended);`;
  assert.equal(await runModule(source), "200");
});
