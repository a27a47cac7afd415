// What the tests of runs give to --host. A call that is held goes on once the test writes its file.

import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createInferWorker, extendWorker } from "@codesoul-co/ditto";
import { asks, says } from "../../../__test__/agent-node/support.mjs";

export { tools } from "../../../__test__/cli/host.mjs";

async function held(file, signal) {
  while (!existsSync(file)) await setTimeout(20, null, { signal });
}

/** Does what the user's message says. */
async function* stream({ messages }, { signal }) {
  const { role, content } = messages.at(-1);
  const [word, rest] = content.split(/ (.*)/s);
  const questions = messages.filter((it) => it.role === "user").length;
  if (word === "fail") throw new Error("The quota is used up");
  if (word === "wait") {
    yield { type: "text_delta", delta: "First half" };
    await held("go", signal);
    yield { type: "text_delta", delta: ", second half" };
  }
  const output =
    role === "tool"
      ? says(`The tool said: ${content}`)
      : word === "pay"
        ? asks(["pay", { amount: rest }])
        : says(word === "wait" ? "First half, second half" : `Answer ${questions} to ${content}`);
  yield { type: "result", output };
}

async function invoke(request, call) {
  for await (const { output } of stream(request, call)) if (output) return output;
}

const nodes = {
  ECHO: async (input) => input,
  HOLD: (file, { signal }) => held(file, signal).then(() => file),
};

export const workers = {
  test: extendWorker("T", { nodes }),
  infer: createInferWorker({
    providers: { only: { invoke, stream } },
    defaults: { prices: { m: { input: 1000, output: 2000 } } },
  }),
};
