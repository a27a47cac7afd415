// Turns an example's operations into Ditto tools, and adds the three that its Loop calls itself.

import { join } from "node:path";
import type { JsonObject, JsonValue } from "@codesoul-co/ditto/contracts";
import type { RegistrableTool } from "@codesoul-co/ditto/worker/interaction";
import { z } from "zod";
import { jsonText, writeOnce } from "../../files.ts";
import { authorize } from "./approval.ts";
import { type Operation, Plan, type Scene } from "./operation.ts";

export function operationTools(
  operations: readonly Operation[],
  task: Pick<Scene, "directory" | "request" | "targets">,
): RegistrableTool[] {
  const { directory } = task;
  const artifact = (name: string) => join(directory, "artifacts", name);

  const asTool = (operation: Operation): RegistrableTool => ({
    ...describe(operation),
    effects: operation.effects,
    async execute(input, { services: { sandbox }, signal = new AbortController().signal }) {
      const plan = { tool: operation.name, arguments: input };
      const args = await authorize(directory, operations, plan);
      const scene = { ...task, sandbox, signal, artifact };
      const value = await operation.act(args, scene);
      const evidence = await operation.verify(value, args, scene);
      return { status: "success", structuredContent: { value, evidence } };
    },
  });

  return [
    ...operations.map(asTool),
    stepTool("operation_list", async () => operations.map(describe)),
    stepTool("operation_authorize", async (plan) => {
      await authorize(directory, operations, Plan.parse(plan));
      return plan;
    }),
    stepTool("operation_publish", async (report) => {
      await writeOnce(artifact("operation.json"), jsonText(report));
      return report;
    }),
  ];
}

/** What the model is told of an operation. */
function describe({ name, description, parameters }: Operation) {
  const { $schema, ...inputSchema } = z.toJSONSchema(parameters);
  return { name, description, inputSchema: inputSchema as JsonObject };
}

function stepTool(name: string, work: (args: JsonObject) => Promise<JsonValue>): RegistrableTool {
  return {
    name,
    inputSchema: { type: "object" },
    execute: async (args) => ({ status: "success", structuredContent: await work(args) }),
  };
}
