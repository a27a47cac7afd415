// Database queries: the model supplies values. The SQL and the tenant are the application's.

import assert from "node:assert/strict";
import { z } from "zod";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { select } from "../../_shared/tools/operations/targets/business.ts";
import { main } from "./cli.ts";

const MATCHING = "FROM orders WHERE tenant = ? AND customer = ? AND status = ?";

const findOrders = operation({
  name: "find_orders",
  description: "Lists the paid or the unpaid orders of a customer.",
  effects: ["read"],
  parameters: z.strictObject({ customer: z.string(), status: z.enum(["paid", "unpaid"]) }),
  async act({ customer, status }, { directory, request }) {
    const sql = `SELECT id, totalCents ${MATCHING} ORDER BY id`;
    return select(directory, sql, request.tenant, customer, status);
  },
  async verify(orders, { customer, status }, { directory, request: { tenant } }) {
    const sql = `SELECT count(*) AS count, total(totalCents) AS totalCents ${MATCHING}`;
    const [counted] = select(directory, sql, tenant, customer, status);
    const totalCents = orders.reduce((sum, order) => sum + Number(order.totalCents), 0);
    assert.deepEqual(counted, { count: orders.length, totalCents }, "The rows do not add up");
    return { tenant, ...counted };
  },
});

export const example: Example = {
  mode: "database",
  instruction: "Which orders has the customer not paid yet?",
  facts: { customer: "Northwind" },
  operations: [findOrders],
  approval: { tool: "find_orders", arguments: { customer: "Northwind", status: "unpaid" } },
};

if (import.meta.main) await main(example);
