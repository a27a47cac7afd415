// What the tests give to --host. Each tool notes its call in effects.log, in the working directory.

import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { extendWorker } from "@codesoul-co/ditto";

const tool = (name, act, more) => ({
  name,
  inputSchema: { type: "object" },
  async execute(given, context) {
    appendFileSync("effects.log", `${[name, ...Object.values(given)].join(" ")}\n`);
    return { status: "success", content: (await act(given, context)) ?? "ok" };
  },
  ...more,
});

export const tools = [
  tool("note", () => console.log("noting")),
  tool("pay", ({ amount }) => `paid ${amount}`, { requiresApproval: true }),
  tool("crash", () => Promise.reject(new Error("the till is jammed"))),
  tool("forget", () => new Promise(() => {})),
  // With HANG set, it lasts until it is aborted or, if that is "deaf", for good.
  tool("slow", async (_, { signal }) => {
    if (!process.env.HANG) return;
    console.log("hanging");
    await setTimeout(2 ** 31 - 1, null, process.env.HANG === "deaf" ? {} : { signal });
  }),
];

const nodes = {
  UPPER: async (text) => text.toUpperCase(),
  DELEGATE: (input, context) => context.invoke("INTERACTION.ACT.TOOL", input),
};

export const workers = { app: extendWorker("APP", { nodes }) };
