// Chatting with an Agent in the studio.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { chat } from "../../../__test__/agent-node/support.mjs";
import { agent, ref } from "../../../__test__/support/agent.mjs";
import { openRuns } from "./run-support.mjs";
import { skipWithoutBrowser } from "./support.mjs";

const node = chat({ input: ref("input.message"), thread: ref("input.thread"), tools: ["pay"] });
const assistant = agent({ nodes: [node], output: ref("nodes.chat.text") });

describe("a chat", { skip: skipWithoutBrowser() }, () => {
  test("streams, outlives a reload, remembers, and keeps text as text", async (t) => {
    const { page, button, field, region, write, say, reads, shows, hasStatus } = await openRuns(
      t,
      assistant,
    );
    await say("wait");
    await reads("First half");
    await shows("chat", "running");
    await field("Message").fill("not sent yet");
    await page.reload();
    await reads("First half");
    assert.equal(await field("Message").inputValue(), "not sent yet");
    write("go", "");
    await reads("First half, second half");
    await hasStatus("completed");

    const markup = '<img src=x onerror="alert(1)"> **b**';
    await say(markup);
    await reads(`Answer 2 to ${markup}`);
    await reads("First half, second half");
    assert.equal(await page.locator("main img").count(), 0);
    const newest = page.locator(".runs-item:first-child", { hasText: markup });
    await newest.getByText(/ · 4 tokens · 0\.005$/).waitFor();

    await page.getByRole("tab", { name: "Threads" }).click();
    await page.getByRole("link", { name: "2 turns" }).click();
    await region("Thread").getByText("Answer 2").waitFor();
    assert.equal(await region("Thread").locator(".message").count(), 4);
    await button("Delete").click();
    await button("Delete it for good?").click();
    await page.getByText("No threads yet").waitFor();
  });

  test("asks before a tool is called, showing its exact arguments, and tells of a failure", async (t) => {
    const { page, button, region, effects, say, reads, shows, hasStatus } = await openRuns(
      t,
      assistant,
    );
    await say("pay 1\u202e00");
    await shows("chat:pay", "awaits approval");
    await page.reload();
    const shown = await region("Decisions").locator("pre").textContent();
    assert.equal(shown, '{\n  "amount": "1\\u202e00"\n}');
    await button("Deny").click();
    await page.getByRole("log").getByText("APPROVAL_DENIED").waitFor();
    assert.deepEqual(effects(), []);

    await say("pay 7");
    await button("Approve").click();
    await reads("The tool said: paid 7");
    assert.deepEqual(effects(), ["pay 7"]);

    await say("pay 8");
    await button("Answer for it…").click();
    await button("Go on with this output").click();
    await page.getByRole("log").getByRole("img", { name: "answered by the host" }).nth(1).waitFor();
    await hasStatus("completed");
    assert.deepEqual(effects(), ["pay 7"]);

    await say("fail");
    await page.getByRole("note").getByText("The quota is used up").waitFor();
    await page.getByRole("log").getByText("The quota is used up").waitFor();
    await page.getByRole("tab", { name: "Details" }).click();
    await region("Conversation").getByText("fail", { exact: true }).waitFor();
    assert.equal((await region("Error").textContent()).match(/The quota is used up/g).length, 1);
  });
});
