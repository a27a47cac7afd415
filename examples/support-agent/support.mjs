import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import * as ditto from "@codesoul-co/ditto";
import * as backends from "@codesoul-co/ditto/backends";
import { z } from "zod";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const [user = "ada"] = process.argv.slice(2);
const orders = [{ id: "A17", user: "ada", item: "Kettle", cents: 4900, status: "delivered" }];
function find({ id }, { execution }) {
  const order = orders.find((it) => it.id === id && it.user === execution.user);
  if (!order) throw new Error(`This customer has no order ${id}`);
  return order;
}

const policies = backends.openCollection("policies.sqlite");
for (const failure of (await policies.ingest(here("policies"))).failed) console.error(failure);
const inputSchema = z.object({ id: z.string().describe("The order's number, such as A17") });
const tools = [
  backends.createDocumentSearchTool(policies),
  ditto.defineTool({ name: "find_order", inputSchema, idempotent: true, execute: find }),
  ditto.defineTool({
    name: "refund",
    description: "Pays an order back in full",
    inputSchema,
    requiresApproval: true,
    execute: (given, context) => Object.assign(find(given, context), { status: "refunded" }),
  }),
];

const config = ditto.loadRuntimeConfig(process.env);
const memory = backends.openSqliteMemory("threads.sqlite");
const agent = await ditto.createAgent(JSON.parse(readFileSync(here("agent.json"), "utf8")), {
  config,
  sandbox: { ...config.sandbox, tools: tools.map(({ name }) => name) },
  workers: {
    infer: ditto.createInferWorker(),
    tools: ditto.createInteractionWorker({ tools }),
    memory: ditto.createMemoryWorker({ store: memory.store }),
  },
});

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
async function onApproval({ input: { call } }) {
  console.log(`Allow ${call.name} ${JSON.stringify(call.arguments)}? (y/n)`);
  return (await lines.next()).value === "y";
}
for await (const line of lines)
  if (line.trim()) console.log(await agent.run(line, { user, onApproval }));
await agent.close();
await Promise.all([memory.close(), policies.close()]);
