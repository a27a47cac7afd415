// The reference services keep the promises that recovery relies on.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createTransport } from "nodemailer";
import { temporaryDirectory } from "../../support/process.mjs";
import { skipBeforeNode24 } from "../../support/requirements.mjs";

const skip = skipBeforeNode24();
const load = (name) => import(`../../../examples/_shared/tools/operations/targets/${name}.ts`);

async function open(t) {
  const directory = temporaryDirectory(t);
  const { seedBusiness, select } = await load("business");
  seedBusiness(directory);
  const targets = await (await load("index")).openTargets(directory);
  t.after(() => targets.disposeAsync());
  return { origin: targets.origin, smtp: targets.smtp, rows: (sql) => select(directory, sql) };
}

test("the inbox stores a Message-ID once", { skip }, async (t) => {
  const { smtp, rows } = await open(t);
  const mail = {
    messageId: "<1@example.test>",
    from: "a@example.test",
    to: "operations@example.test",
  };
  for (const text of ["first", "second"]) await createTransport(smtp).sendMail({ ...mail, text });
  assert.deepEqual(rows("SELECT body, deliveries FROM mail"), [{ body: "first", deliveries: 2 }]);
});

test("the CRM answers a repeat, and refuses a reused key or a stale version", {
  skip,
}, async (t) => {
  const { origin, rows } = await open(t);
  async function patch(key, status) {
    const response = await fetch(`${origin}/tickets/T-204`, {
      method: "PATCH",
      headers: { "x-tenant": "acme", "idempotency-key": key },
      body: JSON.stringify({ status, expectedVersion: 3 }),
    });
    await response.text();
    return response.status;
  }
  assert.equal(await patch("one", "resolved"), 200);
  assert.equal(await patch("one", "resolved"), 200);
  assert.equal(await patch("one", "waiting"), 422);
  assert.equal(await patch("two", "waiting"), 409);
  assert.deepEqual(rows("SELECT status, version FROM tickets WHERE tenant = 'acme'"), [
    { status: "resolved", version: 4 },
  ]);
});
