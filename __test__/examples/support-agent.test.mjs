// The support example as a process, against a scripted model.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { calls, runNode, says, startModel } from "../support/examples.mjs";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

/** The expert repeats what it found. The assistant takes three steps, and repeats the last result. */
function answer({ messages, tools }) {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  const steps =
    tools.length === 1
      ? [calls("search_documents", { query: turn[0].content })]
      : [
          calls("find_order", { id: "A17" }),
          calls("ask_policy", { question: "Is a damaged order refunded?" }),
          calls("refund", { id: "A17" }),
        ];
  return steps[turn.filter(({ role }) => role === "tool").length] ?? says(turn.at(-1).content);
}

test("it asks its expert, refunds only with approval, and keeps customers apart", async (t) => {
  const [model, cwd] = [await startModel(t, answer), temporaryDirectory(t)];
  async function chat(user, lines) {
    const host = join(projectRoot, "examples/support-agent/support.mjs");
    const running = runNode([host, user], { cwd, env: model.env });
    running.child.stdin.end(lines);
    const { code, stdout, stderr } = await running;
    assert.deepEqual([code, stderr], [0, ""]);
    const { messages } = model.requests.at(-1);
    const of = (role) => messages.filter((it) => it.role === role).map(({ content }) => content);
    return { printed: stdout.trim().split("\n"), said: of("user"), results: of("tool") };
  }

  const denied = await chat("ada", "It came broken\nn\n");
  assert.equal(denied.printed[0], 'Allow refund {"id":"A17"}? (y/n)');
  assert.match(denied.printed[1], /APPROVAL_DENIED/);
  const [{ source, text }] = JSON.parse(denied.results[1]).passages;
  assert.deepEqual([source, text.includes("refunded in full")], ["refunds.md", true]);
  assert.deepEqual(model.requests[0].tools[0].function.parameters.required, ["id"]);

  const approved = await chat("ada", "Please\ny\n");
  assert.deepEqual(approved.said, ["It came broken", "Please"]);
  assert.equal(JSON.parse(approved.printed[1]).status, "refunded");

  const other = await chat("bob", "Refund A17\ny\n");
  assert.deepEqual(other.said, ["Refund A17"]);
  assert.match(other.printed[1], /This customer has no order A17/);
});
