import assert from "node:assert/strict";
import { test } from "node:test";
import { createOutputHandler } from "@codesoul-co/ditto/worker/interaction";
import { same } from "../support/runtime.mjs";
import { interactionRuntime } from "./support.mjs";

const message = { role: "assistant", content: "Done" };
const input = { deliveryId: "d", message };
const answering = (receipt) => createOutputHandler({ deliver: async () => receipt })(input, {});

test("the sink gets the caller's input each time, and its receipt is the result", async (t) => {
  const receipt = { deliveryId: "d", status: "accepted", ticket: 7 };
  const output = { deliver: t.mock.fn(() => receipt) };
  const runtime = interactionRuntime(t, { output }, {});
  const artifacts = [{ name: "report", reference: { uri: "u" } }];
  for (const content of ["", null, false, 0]) {
    const delivery = { ...input, message: { role: "tool", content, name: "" }, artifacts };
    assert.equal(await runtime.invoke("INTERACTION.OUTPUT", delivery), receipt);
    const call = output.deliver.mock.calls.at(-1);
    assert.equal(call.this, output);
    assert.equal(call.arguments[0], delivery);
    assert.equal(call.arguments[1].services, runtime.services);
  }
  assert.equal(output.deliver.mock.callCount(), 4);
});

test("malformed input never reaches the sink", async () => {
  const deliver = createOutputHandler({ deliver: assert.fail });
  const referring = (reference) => ({ artifacts: [{ name: "n", reference }] });
  await assert.rejects(deliver([], {}), { message: "OUTPUT input must be an object" });
  for (const [change, problem] of [
    [{ deliveryId: "" }, "deliveryId must be a nonempty string"],
    [{ message: "hi" }, "message must be an object"],
    [{ message: { role: "bot" } }, "Invalid message role"],
    [{ message: { role: "user" } }, "message.content is required"],
    [{ message: { ...message, content: undefined } }, "message.content must be JSON-serializable"],
    [{ message: { ...message, name: null } }, "message.name must be a string"],
    [{ artifacts: null }, "artifacts must be an array"],
    [{ artifacts: [[]] }, "artifact must be an object"],
    [{ artifacts: [{}] }, "artifact.name must be a nonempty string"],
    [referring("u"), "artifact.reference must be an object"],
    [referring({}), "artifact.reference.uri must be a nonempty string"],
    [referring({ uri: "u", mediaType: 1 }), "artifact.reference.mediaType must be a string"],
    [referring({ uri: "u", digest: 1 }), "artifact.reference.digest must be a string"],
  ]) {
    await assert.rejects(deliver({ ...input, ...change }, {}), { message: problem });
  }
});

test("a refusal resolves with its error reduced, and a throw rejects", async () => {
  const error = { code: "FULL", message: "Inbox is full" };
  for (const status of ["rejected", "unknown"]) {
    const receipt = Object.freeze({ deliveryId: "d", status, error: { ...error, stack: "s" } });
    assert.deepEqual(await answering(receipt), { deliveryId: "d", status, error });
  }
  await assert.rejects(answering(Promise.reject(error)), same(error));
});

test("the message of a refusal is redacted, since the sink has been called", async () => {
  const error = { code: "C", message: "no\n/etc/x" };
  const receipt = await answering({ deliveryId: "d", status: "rejected", error });
  assert.deepEqual(receipt.error, { code: "C", message: "no [redacted]" });
});

test("a malformed receipt rejects, a wrong id last of all", async () => {
  await assert.rejects(answering(undefined), { message: "Output receipt must be an object" });
  for (const [change, problem] of [
    [{ deliveryId: undefined }, "deliveryId must be a nonempty string"],
    [{ status: "success" }, "Invalid output status"],
    [{ status: "rejected" }, "Interaction error is required"],
    [{ error: { code: "C", message: "/etc/x" } }, "Unsafe interaction error message"],
    [{ metadata: [] }, "metadata must be an object"],
    [{ metadata: { a: undefined } }, "metadata.a must be JSON-serializable"],
    [{ artifacts: {} }, "artifacts must be an array"],
    [{}, "Output receipt deliveryId mismatch"],
  ]) {
    const receipt = { deliveryId: "other", status: "accepted", ...change };
    await assert.rejects(answering(receipt), { message: problem });
  }
});
