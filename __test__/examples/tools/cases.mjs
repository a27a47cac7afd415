// For each example: the call that the scripted model makes of the facts that it is shown, the value
// to be published, and a check of the real effect. Each check also proves that it happened once.

import assert from "node:assert/strict";
import { skipWithoutBrowser } from "../../support/browser.mjs";
import { skipWithoutBubblewrap, skipWithoutDesktop } from "./programs.mjs";

const csv = "id,status,totalCents\nA-1001,paid,12900\nA-1002,unpaid,4500\n";
const final = "Release 2.4 adds CSV export.\nApproved for release on 12 March.\n";
const note = { title: "Call Northwind", body: "Order A-1002 is still unpaid." };

function assertScreenshot(png, size) {
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.deepEqual([png.readUInt32BE(16), png.readUInt32BE(20)], size);
  // The emptiest picture of either size is far smaller per pixel.
  assert.ok(png.length > (size[0] * size[1]) / 150, "the screenshot is blank");
}

export const cases = {
  selection: {
    call: ({ orderId }) => ["order_lookup", { orderId }],
    value: () => ({ id: "A-1001", status: "paid", totalCents: 12900 }),
  },
  parameters: {
    call: ({ customer: { country, preferredService }, parcel: { weightKg } }) => [
      "shipping_quote",
      { country, weightKg, service: preferredService },
    ],
    value: () => ({ country: "DE", weightKg: 2.5, service: "express", priceCents: 2250 }),
  },
  api: {
    call: (facts) => ["exchange_rate", { base: facts.invoiceCurrency, quote: facts.booksCurrency }],
    value: () => ({ base: "EUR", quote: "USD", rate: 1.25 }),
  },
  database: {
    call: ({ customer }) => ["find_orders", { customer, status: "unpaid" }],
    // Another tenant has an unpaid order of the same customer.
    value: () => [{ id: "A-1002", totalCents: 4500 }],
  },
  files: {
    call: ({ draft, approval }) => [
      "append_text",
      { source: draft, target: "final.txt", text: approval },
    ],
    value: () => final,
    check: (task) => assert.equal(task.text("workspace/final.txt"), final),
  },
  code: {
    skip: skipWithoutBubblewrap,
    call: () => [
      "run_javascript",
      { source: "return items.reduce((sum, it) => sum + it.quantity * it.priceCents, 0);" },
    ],
    value: () => 13748,
  },
  browser: {
    skip: skipWithoutBrowser,
    call: ({ customer }) => ["export_orders", { customer }],
    value: () => csv,
    check(task) {
      assert.equal(task.text("artifacts/orders.csv"), csv);
      assertScreenshot(task.bytes("artifacts/browser.png"), [1280, 720]);
    },
  },
  desktop: {
    skip: skipWithoutDesktop,
    call: ({ reminder }) => ["save_note", reminder],
    value: () => note,
    check(task) {
      assert.deepEqual(task.json("artifacts/note.json"), { ...note, revision: 1 });
      assertScreenshot(task.bytes("artifacts/desktop.png"), [480, 320]);
    },
  },
  message: {
    call: ({ operationsTeam, notice }) => ["send_mail", { to: operationsTeam, ...notice }],
    value: (id) => ({ messageId: `<${id}@acme.example.test>` }),
    check: (task) =>
      assert.deepEqual(task.rows("SELECT recipient, subject, body, deliveries FROM mail"), [
        [
          "operations@example.test",
          "Order A-1001 is paid",
          "Northwind has paid. Please ship today.",
          1,
        ],
      ]),
  },
  "system-write": {
    call: ({ ticket }) => [
      "update_ticket",
      { ticket: ticket.id, status: "resolved", expectedVersion: ticket.version },
    ],
    value: () => ({ ticket: "T-204", status: "resolved", version: 4 }),
    check(task) {
      assert.deepEqual(task.rows("SELECT tenant, status, version FROM tickets ORDER BY tenant"), [
        ["acme", "resolved", 4],
        ["globex", "open", 3],
      ]);
      assert.deepEqual(task.rows("SELECT key, version FROM idempotency"), [[task.id, 4]]);
    },
  },
};
