// Runs the example Agent: it loads its input into a Context, selects it again, and gives it back.

import { readFile } from "node:fs/promises";
import { createAgent } from "@codesoul-co/ditto/runtime";
import { createContextWorker } from "@codesoul-co/ditto/worker/context";

const file = new URL("../../agent_example.json", import.meta.url);
const agent = await createAgent(JSON.parse(await readFile(file, "utf8")), {
  workers: { context: createContextWorker() },
});
try {
  console.log(await agent.run("Hello Ditto"));
} finally {
  await agent.close();
}
