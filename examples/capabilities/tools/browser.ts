// Browser operations: a form is filled in Chromium, and its download is checked against the books.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { launchBrowser } from "../../_shared/tools/operations/adapters/browser.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { select } from "../../_shared/tools/operations/targets/business.ts";
import { main } from "./cli.ts";

const exportOrders = operation({
  name: "export_orders",
  description: "Searches the order desk for a customer, and downloads the orders as CSV.",
  effects: ["network", "write"],
  parameters: z.strictObject({ customer: z.string().min(1) }),
  async act({ customer }, { targets, request, sandbox, signal, artifact }) {
    sandbox.assert("network", targets.origin);
    await using browser = await launchBrowser(signal);
    const page = await browser.newPage({ extraHTTPHeaders: { "x-tenant": request.tenant } });
    await page.route(
      ({ origin }) => origin !== targets.origin,
      (route) => route.abort(),
    );

    await page.goto(targets.origin);
    await page.getByLabel("Customer").fill(customer);
    await page.getByRole("button", { name: "Search" }).click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "Download CSV" }).click(),
    ]);
    await download.saveAs(artifact("orders.csv"));
    await page.screenshot({ path: artifact("browser.png") });
    return await readFile(artifact("orders.csv"), "utf8");
  },
  async verify(csv, { customer }, { directory, request }) {
    const sql =
      "SELECT id, status, totalCents FROM orders WHERE tenant = ? AND customer = ? ORDER BY id";
    const orders = select(directory, sql, request.tenant, customer);
    const expected = orders.map((order) => Object.values(order).join(","));
    assert.deepEqual(csv.trim().split("\n").slice(1), expected, "The CSV differs from the orders");
    return {
      rows: orders.length,
      file: "artifacts/orders.csv",
      screenshot: "artifacts/browser.png",
    };
  },
});

export const example: Example = {
  mode: "browser",
  instruction: "Export the customer's orders from the order desk.",
  facts: { customer: "Northwind" },
  operations: [exportOrders],
  approval: { tool: "export_orders", arguments: { customer: "Northwind" } },
};

if (import.meta.main) await main(example);
