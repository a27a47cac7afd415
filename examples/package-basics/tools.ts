// Registers a tool, permits it, calls it, and turns its result into a message for a model.

import { createDitto, graph } from "@codesoul-co/ditto/runtime";
import {
  createInteractionWorker,
  type RegistrableTool,
} from "@codesoul-co/ditto/worker/interaction";

const countCharacters: RegistrableTool = {
  name: "count_characters",
  description: "Counts the code points of a text",
  // Arguments that do not satisfy the schema never reach `execute`.
  inputSchema: {
    type: "object",
    properties: { text: { type: "string", minLength: 1 } },
    required: ["text"],
  },
  async execute({ text }) {
    return { status: "success", content: `${[...String(text)].length} characters` };
  },
};

const count = graph<string>("count")
  .node("result", "INTERACTION.ACT.TOOL", [], (text) => ({
    call: { id: "call-1", name: "count_characters", arguments: { text } },
  }))
  .node("observation", "INTERACTION.OBSERVE", ["result"], (_text, { result }) => ({ result }));

const runtime = createDitto({
  // Registering a tool does not permit it.
  sandbox: { tools: ["count_characters"] },
  workers: [createInteractionWorker({ tools: [countCharacters] })],
});
try {
  const { observation } = await runtime.run(count, process.argv[2] ?? "Hello Ditto");
  console.log(observation.message.content);
} finally {
  await runtime.close();
}
