// A step of the agent node: one model call and one tool call, in a turn of ten model calls.

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { ToolLoopAgent, tool } from "ai";
import {
  ANSWER,
  BASE_URL,
  dittoAssistant,
  INSTRUCTIONS,
  stubbedFetch,
  tools,
} from "./assistant.mjs";
import { newFile } from "./files.mjs";
import { AT_ONCE, atOnce, report, timeEach } from "./measure.mjs";

const STEPS = 10;
const message = "Where is my order?";
const fetch = stubbedFetch(STEPS - 1);

export async function run() {
  const agent = await dittoAssistant(fetch);
  const peer = new ToolLoopAgent({
    model: createOpenAICompatible({ name: "stub", baseURL: BASE_URL, fetch })("stub"),
    instructions: INSTRUCTIONS,
    tools: Object.fromEntries(tools.map(({ name, ...rest }) => [name, tool(rest)])),
  });
  const theirs = async () => (await peer.generate({ prompt: message })).text;
  const name = "ToolLoopAgent";

  const one = await timeEach({ ours: () => agent.run({ message }), theirs }, { expected: ANSWER });
  report("B13 a step", { ours: one.ours / STEPS, reference: one.theirs / STEPS, name, atLeast: 4 });

  const store = openRunStore(newFile());
  const many = await timeEach(
    { ours: atOnce(() => store.run(agent, { message })), theirs: atOnce(theirs) },
    { rounds: 7, expected: Array(AT_ONCE).fill(ANSWER) },
  );
  await store.close();
  const [ours, reference] = [many.ours, many.theirs].map((time) => time / AT_ONCE / STEPS);
  report("B13 a stored step, 64 runs at once", { ours, reference, name, atLeast: 1 });
}
