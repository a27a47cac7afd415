// System writes: the task's id is the idempotency key, so a repeated PATCH changes nothing.

import assert from "node:assert/strict";
import { z } from "zod";
import { callService } from "../../_shared/tools/operations/adapters/http.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

const Ticket = z.object({ status: z.string(), version: z.int() });
const Change = Ticket.extend({ ticket: z.string() });

const updateTicket = operation({
  name: "update_ticket",
  description: "Sets the status of a CRM ticket, unless someone changed it since that version.",
  effects: ["network", "write"],
  parameters: z.strictObject({
    ticket: z.string().regex(/^T-\d+$/),
    status: z.enum(["open", "waiting", "resolved"]),
    expectedVersion: z.int(),
  }),
  async act({ ticket, ...change }, scene) {
    return await callService(scene, `/tickets/${ticket}`, Change, {
      method: "PATCH",
      headers: { "content-type": "application/json", "idempotency-key": scene.request.id },
      body: JSON.stringify(change),
    });
  },
  async verify(_changed, { ticket, status, expectedVersion }, scene) {
    const key = scene.request.id;
    const record = { ticket, status, version: expectedVersion + 1 };
    const recorded = await callService(scene, `/idempotency/${key}`, Change);
    assert.deepEqual(recorded, record, "The CRM recorded another change");
    const current = await callService(scene, `/tickets/${ticket}`, Ticket);
    // Others may have moved the ticket on while this task was down.
    if (current.version <= record.version) {
      assert.deepEqual({ ticket, ...current }, record, "The ticket does not show the change");
    }
    return { key, record, current };
  },
});

export const example: Example = {
  mode: "system-write",
  instruction: "The customer's problem is solved. Update their ticket.",
  facts: { ticket: { id: "T-204", status: "open", version: 3 } },
  operations: [updateTicket],
  approval: {
    tool: "update_ticket",
    arguments: { ticket: "T-204", status: "resolved", expectedVersion: 3 },
  },
};

if (import.meta.main) await main(example);
