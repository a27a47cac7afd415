// Code execution: the model's JavaScript is run by the Sandbox's executor, never by this process.

import assert from "node:assert/strict";
import { z } from "zod";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

const Items = z.array(z.object({ quantity: z.int(), priceCents: z.int() }));

const HARNESS = `
  const [source, items] = process.argv.slice(1);
  console.log(JSON.stringify(new Function("items", source)(JSON.parse(items))));
`;

const runJavaScript = operation({
  name: "run_javascript",
  description: "Runs JavaScript on the items of the order, and gives the number that it returns.",
  effects: ["execute"],
  parameters: z.strictObject({
    source: z.string().max(10_000).describe("The body of a function whose parameter is `items`"),
  }),
  async act({ source }, { request, sandbox, signal }) {
    const args = ["--eval", HARNESS, "--", source, JSON.stringify(request.facts.items)];
    const { exitCode, stdout, stderr } = await sandbox.run({ command: "node", args }, signal);
    assert.equal(exitCode, 0, `The code failed:\n${stderr}`);
    return Number.parseFloat(stdout);
  },
  async verify(total, _args, { request }) {
    const items = Items.parse(request.facts.items);
    const expected = items.reduce((sum, item) => sum + item.quantity * item.priceCents, 0);
    assert.equal(total, expected, `The code gave ${total}, which is not the total`);
    return { items: items.length, expected };
  },
});

export const example: Example = {
  mode: "code",
  instruction: "Write code that returns the total of the order in cents, and run it.",
  facts: {
    items: [
      { quantity: 3, priceCents: 1250 },
      { quantity: 2, priceCents: 4999 },
    ],
  },
  operations: [runJavaScript],
  approval: { tool: "run_javascript", arguments: {} },
};

if (import.meta.main) await main(example);
