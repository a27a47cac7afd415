// The page that `ditto report` writes, in Chromium.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createInteractionWorker } from "@codesoul-co/ditto";
import { chat, tool } from "../../agent-node/support.mjs";
import { agent, call, node, op, ref } from "../../support/agent.mjs";
import { skipWithoutBrowser } from "../../support/browser.mjs";
import { model, reply, scripted, user } from "../../support/models.mjs";
import { thrower } from "../../support/runtime.mjs";
import { toolNode } from "../support.mjs";
import { recording } from "./support.mjs";

const ask = (id, content, dependsOn = []) =>
  node(id, dependsOn, { model, messages: [user(content)] }, { type: "INFER.REASONING.SAMPLE" });

/** `first` runs once, and then `again` until it has given 3. */
const twoSteps = agent(
  { nodes: [node("begin", [], 0)], output: ref("nodes.begin") },
  {
    graphs: {
      more: { nodes: [node("add", [], op("add", ref("input"), 1))], output: ref("nodes.add") },
    },
    loop: {
      entry: "first",
      maxIterations: 9,
      state: { total: 0 },
      steps: {
        first: { graph: "main", input: null, transitions: [{ next: "again" }] },
        again: {
          graph: "more",
          input: ref("state.total"),
          assign: { total: ref("result") },
          transitions: [{ when: op("eq", ref("result"), 3), end: "done" }, { next: "again" }],
        },
      },
    },
  },
);

const HANGING_HOST = `
  import { defineWorker } from ${JSON.stringify(import.meta.resolve("@codesoul-co/ditto"))};
  const hang = () => new Promise(() => setInterval(console.log, 1000, "called"));
  export const workers = { test: defineWorker({ type: "TEST", nodes: { "T.ECHO": hang } }) };`;

describe("a report's page", { skip: skipWithoutBrowser() }, () => {
  test("draws each node with its status, and shows a call on a click", async (t) => {
    const main = {
      nodes: [
        call("part", "part", [], ref("input")),
        node("flaky", ["part"], 1, { type: "T.FLAKY", retry: { maxAttempts: 2, delayMs: 0 } }),
        node("gated", ["flaky"]),
        node("tool", ["flaky"], { status: "failed", error: { code: "NO" } }),
      ],
      conditions: [{ from: "flaky", to: "gated", when: false }],
      output: "the end",
    };
    const graphs = { part: { nodes: [node("inner", [], { said: ref("input") })] } };
    let attempts = 0;
    const flaky = async () => (attempts++ === 0 ? Promise.reject(new Error("busy")) : "at last");
    const { run, open } = await recording(t, agent(main, { graphs }), {
      nodes: { "T.FLAKY": flaky },
    });
    await run("hello");
    const { page, box, boxes, rows, heading, value, text } = await open();

    assert.equal(await page.locator("h1").textContent(), "test completed");
    assert.deepEqual(await boxes(), [
      "inner: succeeded",
      "flaky: succeeded",
      "gated: skipped",
      "tool: returned an error",
    ]);
    assert.deepEqual((await rows()).slice(0, 3), [
      "part/inner: succeeded",
      "flaky: failed",
      "flaky attempt 2: succeeded",
    ]);
    assert.deepEqual([await value("Input"), await value("Result")], ["hello", "the end"]);

    await box("part/inner").click();
    assert.deepEqual([await value("Input"), await value("Output")], ["saidhello", "saidhello"]);
    await box("flaky").click();
    assert.equal(await value("Output"), "at last");
    await page.getByRole("button", { name: "Previous call of this node" }).click();
    assert.match(await text("Error"), /busy/);
    await page.keyboard.press("Escape");
    assert.equal(await heading(), "Whole run");
  });

  test("sums tokens by node, the heaviest first", async (t) => {
    const using = (inputTokens, outputTokens) =>
      reply("A", { usage: { inputTokens, outputTokens } });
    const definition = agent({ nodes: [ask("light", "Q"), ask("heavy", "Q", ["light"])] });
    const provider = scripted(using(10, 2), using(1200, 34));
    const { run, open } = await recording(t, definition, { provider });
    await run();
    const { page, region } = await open();
    await page.getByRole("tab", { name: "Tokens" }).click();
    const table = await region("Tokens").locator("tr").allInnerTexts();
    assert.deepEqual(
      table.map((row) => row.split(/\s+/).join(" ")),
      [
        "Node Calls Input Output Total",
        "heavy 1 1,200 34 1,234",
        "light 1 10 2 12",
        "All 2 1,210 36 1,246",
      ],
    );
    assert.match(await page.locator(".run-summary").textContent(), /Calls2Tokens1,246/);
  });

  test("shows what calls cost, and never a part as the whole", async (t) => {
    const unpriced = ask("unpriced", "Q", ["priced"]);
    unpriced.input.model = { model: "other" };
    const { run, open } = await recording(t, agent({ nodes: [ask("priced", "Q"), unpriced] }), {
      provider: scripted(reply("A", { usage: { inputTokens: 1000, outputTokens: 100 } })),
      defaults: { prices: { m: { input: 3, output: 15 } } },
    });
    await run();
    const { page, region } = await open();
    await page.getByRole("tab", { name: "Tokens" }).click();
    const costs = await region("Tokens").locator("tr > :last-child").allInnerTexts();
    assert.deepEqual(costs, ["Cost", "0.0045", "unknown", "unknown"]);
    assert.match(await page.locator(".run-summary").textContent(), /Costunknown/);
  });

  test("keeps all that a model, a tool, an error or an id says as text", async (t) => {
    const text = `</script><!--<script><img src=x onerror="console.log(1)"><h5>&lt; $& \${a}</style>\u2028`;
    const main = {
      nodes: [
        ask("model", text),
        node("tool", ["model"], null, { type: "T.TOOL" }),
        node("broken", ["tool"], null, { type: "T.BROKEN" }),
      ],
      conditions: [{ from: "model", to: "tool", when: op("ne", "<h5>", 1) }],
    };
    const nodes = {
      "T.TOOL": async () => ({ [text]: text, ["__proto__"]: text }),
      "T.BROKEN": thrower(new Error(text)),
    };
    const { run, open } = await recording(t, agent(main), { nodes, provider: scripted(text) });
    await assert.rejects(run(text, { id: text }), { message: text });
    const { page, box, region, value, notice } = await open(text);

    const assertText = async (shown) => {
      assert.ok(shown.includes(text), shown);
      assert.equal(await page.locator("img, h5").count(), 0);
      assert.equal(await page.locator("script").count(), 2);
    };
    await assertText(await page.locator(".run-identity").textContent());
    await assertText(await notice());
    await assertText(await region("Error").textContent());
    await box("model").click();
    const said = await region("Conversation").locator(".message-text").allTextContents();
    assert.deepEqual(said, [text, text]);
    await assertText(said[0]);
    await page.getByRole("tab", { name: "JSON" }).click();
    await assertText(await value("Input"));
    await assertText(await value("Output"));
    await box("tool").click();
    await assertText(await value("Output"));
    assert.equal(await value("Output"), `${text}${text}__proto__${text}`);
    assert.equal(await page.locator(".wire-label").textContent(), 'if "<h5>" ≠ 1');
  });

  test("narrows every panel to one iteration", async (t) => {
    const { run, open } = await recording(t, twoSteps);
    await run();
    const { page, amount, boxes, rows, value } = await open();
    assert.match(await amount("again"), /3×/);
    await page.getByLabel("Iteration").selectOption({ label: "Iteration 3 · again" });
    assert.deepEqual(await rows(), ["add: succeeded"]);
    assert.deepEqual(await boxes(), [
      "first: not called",
      "again: succeeded",
      "begin: not called",
      "add: succeeded",
    ]);
    assert.equal(await value("State"), "total2");
  });

  test("opens on a call that waits for approval, in a Graph that has made none", async (t) => {
    const { run, resume, open } = await recording(t, twoSteps);
    const beforeNode = ({ id, input }) => ({ suspend: id === "add" && input === 1 });
    await assert.rejects(run(null, { beforeNode }), { name: "AgentSuspendedError" });
    const { boxes, heading, value, notice } = await open();
    assert.deepEqual(await boxes(), [
      "first: succeeded",
      "again: awaits approval",
      "begin: succeeded",
      "add: awaits approval",
    ]);
    assert.match(await heading(), /add$/);
    assert.equal(await value("Input"), "1");
    assert.equal(await notice(), "Waiting for approval of add.ditto resume r --store runs.sqlite");

    await resume({ approvals: { add: { output: 3 } } });
    assert.deepEqual(await (await open()).rows(), [
      "begin: succeeded",
      "add: answered by the host",
    ]);
  });

  test("tells a running call from one that a crash has left uncertain", async (t) => {
    const definition = agent({ nodes: [node("slow"), node("next", ["slow"])] });
    const { write, start, open } = await recording(t, definition);
    write("agent.json", definition);
    write("host.mjs", HANGING_HOST);
    const options = ["--host", "host.mjs", "--store", "runs.sqlite", "--id", "r", "--quiet"];
    const { child, ended, says } = start(["run", "agent.json", ...options]);
    await says("called");
    assert.deepEqual(await (await open()).boxes(), ["slow: running", "next: not called"]);
    child.kill("SIGKILL");
    await ended;
    const { boxes, notice } = await open();
    assert.deepEqual(await boxes(), ["slow: uncertain", "next: not called"]);
    assert.match(await notice(), /its process died.*Uncertain: slow/);
  });

  test("gives the rounds of a local loop and the elements of a forEach to their nodes", async (t) => {
    const each = node("each", ["poll"], ref("item"), { forEach: { items: [1, 2, 3, 4] } });
    const loops = [{ entry: "poll", end: "poll", maxIterations: 3 }];
    const { run, open } = await recording(t, agent({ nodes: [node("poll"), each], loops }));
    await run();
    const { amount, rows } = await open();
    assert.deepEqual((await rows()).slice(0, 4), [
      "poll round 1: succeeded",
      "poll round 2: succeeded",
      "poll round 3: succeeded",
      "each[0]: succeeded",
    ]);
    assert.match(await amount("poll"), /3×/);
    assert.match(await amount("each"), /4×/);
  });

  test("lets no two boxes or labels overlap", async (t) => {
    const nodes = Array.from({ length: 24 }, (_, at) => {
      const earlier = [at - 3, Math.floor(at / 2) - 1].filter((it) => it >= 0);
      return node(`n${at}`.padEnd(at % 20, "w"), [...new Set(earlier)]);
    });
    for (const it of nodes) it.dependsOn = it.dependsOn.map((at) => nodes[at].id);
    const conditions = nodes
      .filter((_, at) => at % 4 === 3)
      .map(({ id, dependsOn }) => ({ from: dependsOn[0], to: id, when: op("ne", id, "") }));
    const { run, open } = await recording(t, agent({ nodes, conditions }));
    await run();
    const { page } = await open();
    const all = await page
      .locator(".graph-card, .wire-label")
      .evaluateAll((all) => all.map((it) => it.getBoundingClientRect().toJSON()));
    const overlap = (a, b) =>
      a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    assert.equal(all.length, nodes.length + conditions.length);
    assert.deepEqual(
      all.filter((a) => all.some((b) => overlap(a, b))),
      [],
    );
  });

  test("opens a Graph of 500 nodes readably, builds few of them, and moves by key", async (t) => {
    const fan = Array.from({ length: 499 }, (_, at) => node(`b${at}`, ["a"]));
    const { run, open } = await recording(t, agent({ nodes: [node("a"), ...fan] }));
    await run();
    const { page, box } = await open();
    await box("a").click();
    const { width } = await page.locator('[data-id="main a"]').boundingBox();
    assert.ok(width > 120, `${width} pixels`);
    assert.ok((await page.locator(".graph-card").count()) < 100);
    await page.keyboard.press("ArrowDown");
    await page.getByRole("heading", { name: /^b[56]$/ }).waitFor();
  });

  test("opens a failed run on the call whose failure came as its output", async (t) => {
    const nodes = [
      node("earlier", [], { status: "failed", error: { code: "MINOR", message: "No matter" } }),
      ask("think", "Q", ["earlier"]),
      node("use", ["think"], ref("nodes.think.output.message")),
    ];
    const required = [{ ...ask("think", "Q"), require: { path: "status", equals: "success" } }];
    for (const main of [{ nodes }, { nodes: required }, { nodes: [chat()] }]) {
      const provider = { invoke: thrower(new Error("The quota is used up")) };
      const { run, open } = await recording(t, agent(main), { provider });
      await assert.rejects(run("Q"));
      const { heading, notice, text } = await open();
      assert.match(await heading(), /^(think|chat:1)$/);
      assert.match(await notice(), /^Failed at (think|chat:1)[A-Z_]+: The quota is used up/);
      assert.match(await text("Error"), /The quota is used up/);
    }
  });

  test("says what to set when a tool is not permitted", async (t) => {
    const workers = { tools: createInteractionWorker({ tools: [tool("pay", () => "paid")] }) };
    const { run, open } = await recording(t, agent({ nodes: [toolNode("a", "pay")] }), { workers });
    await assert.rejects(run());
    const { notice } = await open();
    assert.match(
      await notice(),
      /^Failed at pay.*Hint: add pay to DITTO_SHARED_SANDBOX_ALLOW_TOOLS/,
    );
  });

  test("shows a model call whose messages are of any shape", async (t) => {
    const messages = [
      null,
      7,
      { role: {}, content: [{ type: "text", text: {} }], metadata: 1 },
      [],
    ];
    const odd = { ...ask("odd"), input: { messages, model: { model: {} }, actions: [null] } };
    const { run, open } = await recording(t, agent({ nodes: [odd] }), { provider: scripted("A") });
    await run();
    const { box, region } = await open();
    await box("odd").click();
    const shown = await region("Conversation").locator(".message").allTextContents();
    assert.deepEqual(
      shown.map((it) => it.trim()),
      ["null", "7", "typetexttext{}", "[]"],
    );
  });

  test("speaks Chinese when asked", async (t) => {
    const { run, open } = await recording(t, twoSteps);
    await run();
    const { page, boxes } = await open();
    await page.getByRole("button", { name: "切换到中文" }).click();
    assert.equal(await page.locator("h1").textContent(), "test 已完成");
    assert.equal((await boxes())[0], "first: 成功");
  });

  test("reaches every call of a large run by key and by filter, with few rows built", async (t) => {
    const each = node("each", [], ref("item"), { forEach: { items: ref("input") } });
    const { run, open } = await recording(t, agent({ nodes: [each] }));
    await run(Array.from({ length: 600 }, (_, at) => at));
    const { page, rows, value } = await open();
    assert.ok((await rows()).length < 60);
    await page.getByRole("listbox").press("End");
    assert.equal(await value("Output"), "599");
    await page.getByRole("option", { selected: true, name: "each[599]" }).waitFor();
    assert.equal((await rows()).at(-1), "each[599]: succeeded");
    await page.getByLabel("Filter").fill("[123]");
    await page.getByRole("option", { name: "each[123]" }).waitFor();
    assert.deepEqual(await rows(), ["each[123]: succeeded"]);
  });

  test("shows the start of a long text or list, and the rest when asked", async (t) => {
    const input = { text: "x".repeat(50_000), list: Array(150).fill("y") };
    const { run, open } = await recording(t, agent({ nodes: [node("a")] }));
    await run(input);
    const { region, value } = await open();
    const count = async (pattern) => (await value("Input")).match(pattern)?.[0].length;
    assert.equal(await count(/xx+/), 2000);
    await region("Input").getByText("Show all 50,000 characters").click();
    assert.equal(await count(/xx+/), 50_000);
    await region("Input").getByText("150 items").click();
    await region("Input").getByText("Show more").click();
    assert.match(await value("Input"), /149y$/);
  });
});
