// The tools of chat.json. To add one, also list it there and in DITTO_SHARED_SANDBOX_ALLOW_TOOLS.

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { defineTool } from "@codesoul-co/ditto";

const file = new URL("tasks.txt", import.meta.url);

export const tools = [
  defineTool({
    name: "list_tasks",
    description: "Reads the to-do list",
    inputSchema: { type: "object", properties: {} },
    // Safe to repeat, so a run that was cut off does so unasked.
    idempotent: true,
    execute: () => (existsSync(file) ? readFileSync(file, "utf8") : "The list is empty"),
  }),
  defineTool({
    name: "add_task",
    description: "Adds a task to the to-do list",
    // A schema of zod, Valibot or ArkType works too.
    inputSchema: { type: "object", properties: { task: { type: "string" } }, required: ["task"] },
    requiresApproval: true,
    execute({ task }) {
      appendFileSync(file, `${task}\n`);
      return "Added";
    },
  }),
];
