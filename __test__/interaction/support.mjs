import { createDitto, createInteractionWorker } from "@codesoul-co/ditto";
import { config } from "../support/runtime.mjs";

/** A Runtime with one INTERACTION Worker, closed when the test ends. */
export function interactionRuntime(t, worker, options = { sandbox: { tools: ["*"], mcp: ["*"] } }) {
  const runtime = createDitto({ config, ...options });
  runtime.register(createInteractionWorker(worker));
  t.after(() => runtime.close());
  return runtime;
}

export const tool = (name, members) => ({
  name,
  inputSchema: { type: "object" },
  validate() {},
  execute: async () => ({ status: "success", content: name }),
  ...members,
});

export const callTool = (runtime, name, args = {}, options = undefined) =>
  runtime.invoke("INTERACTION.ACT.TOOL", { call: { id: "c1", name, arguments: args } }, options);
