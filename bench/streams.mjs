// The main thread's CPU time for 64 streamed model calls at once, from a server in another process.

import assert from "node:assert/strict";
import { nativeFetch } from "@codesoul-co/ditto/backends";
import { createHttpProvider } from "@codesoul-co/ditto/worker/infer/providers";
import OpenAI from "openai";
import { median, report } from "./measure.mjs";
import { withModel } from "./model.mjs";

const [STREAMS, DELTAS] = [64, 200];
const messages = [{ role: "user", content: "Count." }];

export const run = () =>
  withModel(async (origin) => {
    await compareStreams(`${origin}/burst`, "sent at once");
    await compareStreams(`${origin}/paced`, "2 ms apart");
  }, DELTAS);

async function compareStreams(baseUrl, label) {
  const client = new OpenAI({ baseURL: baseUrl, apiKey: "key" });
  const through = (fetch) => {
    const provider = createHttpProvider({
      kind: "openai-compatible",
      baseUrl,
      sandbox: { assert() {} },
      fetch,
    });
    return async () => {
      let text = "";
      for await (const { delta } of provider.stream({ model: { model: "m" }, messages }))
        text += delta ?? "";
      return text;
    };
  };
  const contenders = {
    native: through(nativeFetch),
    global: through(fetch),
    async sdk() {
      let text = "";
      const stream = await client.chat.completions.create({ model: "m", messages, stream: true });
      for await (const { choices } of stream) text += choices[0].delta.content ?? "";
      return text;
    },
  };
  const samples = { native: [], global: [], sdk: [] };
  for (let round = -2; round < 7; round++) {
    for (const [name, call] of Object.entries(contenders)) {
      const before = process.threadCpuUsage();
      const texts = await Promise.all(Array.from({ length: STREAMS }, call));
      const { user, system } = process.threadCpuUsage(before);
      assert.deepEqual(new Set(texts), new Set(["word ".repeat(DELTAS)]));
      if (round >= 0) samples[name].push((user + system) / 1000);
    }
  }
  const sdk = { reference: median(samples.sdk), name: "openai", unit: "ms" };
  report(`B8 main-thread CPU, deltas ${label}`, {
    ours: median(samples.native),
    ...sdk,
    atLeast: 2,
  });
  report("  with the global fetch", { ours: median(samples.global), ...sdk });
}
