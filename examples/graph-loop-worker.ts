// An Agent in code, with no model or server: a Graph says what one step does, a Loop repeats it, and
// Workers carry it out. It counts the lines of the files that it is given.

import { createDitto, graph, loop } from "@codesoul-co/ditto/runtime";
import {
  createInteractionWorker,
  type OutputSink,
  type RegistrableTool,
} from "@codesoul-co/ditto/worker/interaction";

// The Graph names Nodes and the data between them, and knows nothing of who runs them.
const inspect = graph<string>("inspect")
  .node("result", "INTERACTION.ACT.TOOL", [], (path) => ({
    call: { id: path, name: "count_lines", arguments: { path } },
  }))
  .node("observation", "INTERACTION.OBSERVE", ["result"], (_path, { result }) => ({ result }))
  .node("receipt", "INTERACTION.OUTPUT", ["observation"], (path, { observation }) => ({
    deliveryId: path,
    message: observation.message,
  }));

// The Loop holds the state, which is the files that are left, and decides when to stop.
const inspectAll = loop({
  graph: inspect,
  bind: (paths: string[]) => paths[0] ?? "",
  update: (paths) => paths.slice(1),
  done: (paths) => paths.length === 0,
});

// The Worker has the implementations, and the Sandbox keeps its tool to the working directory.
const countLines: RegistrableTool = {
  name: "count_lines",
  inputSchema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  async execute({ path }, { services }) {
    const text = await services.sandbox.readText(String(path));
    return {
      status: "success",
      content: `${path}: ${text.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0} lines`,
    };
  },
};
const terminal: OutputSink = {
  async deliver({ deliveryId, message }) {
    console.log(message.content);
    return { deliveryId, status: "accepted" };
  },
};

const runtime = createDitto({
  sandbox: { tools: ["count_lines"], read: true },
  workers: [createInteractionWorker({ tools: [countLines], output: terminal })],
});
try {
  const paths = process.argv.slice(2);
  await runtime.loop(inspectAll, paths.length > 0 ? paths : ["package.json", "ditto.yaml"]);
} finally {
  await runtime.close();
}
