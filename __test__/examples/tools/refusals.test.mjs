// What the model asks for is only a proposal.

import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calls, says } from "../../support/examples.mjs";
import { scenario } from "./support.mjs";

/** Makes the task's directory, and commits no plan. */
async function create(task) {
  const { answer } = task.model;
  task.model.answer = () => says("I have done it.");
  await task.fails(/exactly one complete tool call/);
  task.model.answer = answer;
}

async function refusesPlan(task, message) {
  await task.fails(message);
  assert.deepEqual(task.stages, ["input"]);
  task.assertNoEffect();
}

scenario("selection", "only one call of the approved tool is a plan", async (task) => {
  const right = calls("order_lookup", { orderId: "A-1001" });
  const [call] = right.message.tool_calls;
  const tool_calls = [call, { ...call, id: "call-2" }];
  for (const [answer, message] of [
    [calls("inventory_lookup", { sku: "LAMP-7" }), /inventory_lookup is not approved/],
    [calls("operation_publish", { verified: true }), /not approved|undeclared|not declared/i],
    [says("The order is paid."), /exactly one/],
    [{ ...right, message: { ...right.message, tool_calls } }, /exactly one/],
  ]) {
    task.model.answer = () => answer;
    await refusesPlan(task, message);
  }
  task.model.answer = () => right;
  await task.succeeds();
});

for (const [mode, changes, message] of [
  ["parameters", { weightKg: undefined }, /Invalid arguments.*weightKg/s],
  ["parameters", { service: "standard" }, /service of shipping_quote is not the approved one/],
  ["database", { tenant: "globex" }, /Unrecognized key: "tenant"/],
  ["files", { target: "../final.txt" }, /target of append_text is not the approved one/],
  ["desktop", { title: "Call\tNorthwind" }, /printable ASCII/],
  ["message", { to: "someone@example.test" }, /to of send_mail is not the approved one/],
  ["system-write", { ticket: "../rates" }, /Invalid arguments.*ticket/s],
]) {
  scenario(mode, `the argument ${Object.keys(changes)} is refused`, async (task) => {
    task.modelChanges(changes);
    await refusesPlan(task, message);
  });
}

scenario("system-write", "an approval can be withdrawn after the plan", async (task) => {
  await task.checkpoint();
  writeFileSync(task.path("approval.json"), '\uFEFF{ "tool": "none", "arguments": {} }\r\n');
  await task.fails(/update_ticket is not approved/);
  task.assertNoEffect();
});

scenario("system-write", "a ticket that has changed since the plan is left alone", async (task) => {
  await task.checkpoint();
  task.rows("UPDATE tickets SET version = 4");
  await task.fails(/answered 409/);
  task.assertNoEffect();
});

scenario("message", "the inbox takes no other recipient, even if approved", async (task) => {
  await create(task);
  task.approveAnyArguments();
  task.modelChanges({ to: "someone@example.test" });
  await task.fails(/No such mailbox/);
  task.assertNoEffect();
});

scenario("message", "a body with dots, accents and a last line end arrives", async (task) => {
  await create(task);
  task.approveAnyArguments();
  const mail = { subject: "Grüße, Bcc: x", body: `Prix : 5 €\n.\n${"long ".repeat(40)}end\n` };
  task.modelChanges(mail);
  assert.equal((await task.run()).stderr, "");
  assert.deepEqual(task.rows("SELECT subject, body FROM mail"), [[mail.subject, mail.body.trim()]]);
});

scenario("database", "SQL in a value stays a value", async (task) => {
  await create(task);
  task.approveAnyArguments();
  task.modelChanges({ customer: "x' OR '1'='1" });
  await task.run();
  assert.deepEqual(task.json("artifacts/operation.json").value, []);
});

for (const argument of ["source", "target"]) {
  scenario("files", `the Sandbox refuses an approved ${argument} outside it`, async (task) => {
    await create(task);
    task.approveAnyArguments();
    const before = task.text("request.json");
    task.modelChanges({ [argument]: "../request.json" });
    await task.fails(/Permission denied: workspace path/);
    assert.equal(task.text("request.json"), before);
    task.assertNoEffect();
  });
}

for (const name of ["draft.txt", "final.txt"]) {
  scenario("files", `the Sandbox refuses a ${name} that links outside it`, async (task) => {
    await task.checkpoint();
    const outside = join(task.cwd, "private.txt");
    writeFileSync(outside, "private");
    rmSync(task.path(`workspace/${name}`), { force: true });
    symlinkSync(outside, task.path(`workspace/${name}`));
    await task.fails(/Permission denied: workspace path/);
    assert.equal(readFileSync(outside, "utf8"), "private");
  });
}

for (const [name, source, message] of [
  ["throws", "throw new Error('no such column')", /The code failed.*no such column/s],
  ["gets the sum wrong", "return 13000", /gave 13000, which is not the total/],
]) {
  scenario("code", `code that ${name} has no receipt`, async (task) => {
    task.modelChanges({ source });
    await task.fails(message);
    assert.deepEqual(task.stages, ["input", "plan"]);
  });
}
