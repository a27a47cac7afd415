// Tool selection: the model is offered two tools, and only one answers the question.

import assert from "node:assert/strict";
import { z } from "zod";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { select } from "../../_shared/tools/operations/targets/business.ts";
import { main } from "./cli.ts";

const orderLookup = operation({
  name: "order_lookup",
  description: "Gives the payment status and the total of an order.",
  effects: ["read"],
  parameters: z.strictObject({ orderId: z.string() }),
  async act({ orderId }, { directory, request }) {
    const sql = "SELECT id, status, totalCents FROM orders WHERE tenant = ? AND id = ?";
    return select(directory, sql, request.tenant, orderId)[0] ?? null;
  },
  async verify(order, { orderId }) {
    assert.ok(order, `There is no order ${orderId}`);
    return { table: "orders", orderId };
  },
});

const inventoryLookup = operation({
  name: "inventory_lookup",
  description: "Gives the units of a product that are in stock.",
  effects: ["read"],
  parameters: z.strictObject({ sku: z.string() }),
  async act({ sku }, { directory, request }) {
    const sql = "SELECT sku, units FROM inventory WHERE tenant = ? AND sku = ?";
    return select(directory, sql, request.tenant, sku)[0] ?? null;
  },
  async verify(stock, { sku }) {
    assert.ok(stock, `There is no product ${sku}`);
    return { table: "inventory", sku };
  },
});

export const example: Example = {
  mode: "selection",
  instruction: "Has the order been paid, and what is its total?",
  facts: { orderId: "A-1001", sku: "LAMP-7" },
  operations: [orderLookup, inventoryLookup],
  approval: { tool: "order_lookup", arguments: { orderId: "A-1001" } },
};

if (import.meta.main) await main(example);
