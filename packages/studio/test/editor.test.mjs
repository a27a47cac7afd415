// Editing in Chromium, down to the bytes on disk.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { asOnWindows, filesWith, modelSaying, proposing, TEXT } from "./definitions.mjs";
import { openPage, openStudio, skipWithoutBrowser, startStudio, until } from "./support.mjs";

const options = { skip: skipWithoutBrowser() };

async function edit(t, files = filesWith(), settings = {}) {
  const studio = await openStudio(t, files, settings);
  const { page } = studio;
  const card = (name) => page.locator(`.react-flow__node[aria-label="${name}"]`);
  const button = (name) => page.getByRole("button", { name, exact: true });
  return {
    ...studio,
    card,
    button,
    /** In one step, so that the studio never sees half of it. */
    replace(content) {
      studio.write("next.json", content);
      renameSync(join(studio.cwd, "next.json"), join(studio.cwd, "agent.json"));
    },
    pick: (name, how) => card(name).locator(".graph-heading").click(how),
    field: (key) => page.locator(`[data-field="${key}"] :is(.cm-content, input, textarea)`).first(),
    tab: (name) => page.getByRole("tab", { name }).click(),
    /** Waits for the problems of the present text. */
    says: (text) => page.locator('.problem-bar[aria-busy="false"]', { hasText: text }).waitFor(),
    async wire(from, to) {
      // The answer to a check may move the cards.
      await page.locator('.problem-bar[aria-busy="false"]').waitFor();
      await card(from).locator(".source").dragTo(card(to).locator(".target"), { steps: 4 });
    },
    /** The file's text, once what was edited is in it. */
    async saved() {
      await page.keyboard.press("Control+s");
      await page.getByText("Saved", { exact: true }).waitFor();
      return studio.read();
    },
  };
}

test("forms and the JSON tab stay in step, and change no other byte", options, async (t) => {
  const { page, pick, field, tab, says, saved } = await edit(t, filesWith(asOnWindows(TEXT)));
  await pick("first");
  assert.doesNotMatch(page.url(), /token/);
  await field("id").fill("start");
  await page.locator(".react-flow__pane").click({ position: { x: 20, y: 200 } });
  let expected = TEXT.replaceAll("first", "start");
  assert.equal(await saved(), asOnWindows(expected));

  const config = await field("config").innerText();
  await field("config").press("Control+a");
  await page.keyboard.press("Backspace");
  await page.getByText("Not saved").waitFor();
  await field("config").fill(config);
  assert.equal(await saved(), asOnWindows(expected));

  await pick("start");
  await field("input").fill("config.na");
  await page.getByRole("option", { name: "config.names.shop" }).click();
  await page.locator("[data-field=input]").getByLabel("Written as").selectOption("json");
  await field("input").fill('{ "$ref": ');
  await page.getByText("Not JSON yet").waitFor();
  expected = expected.replace("input.n", "config.names.shop");
  assert.equal(await saved(), asOnWindows(expected));

  await tab("JSON");
  await page.locator(".source .cm-line", { hasText: '"id": "second"' }).click();
  await page.getByRole("heading", { name: "second" }).waitFor();
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await page.keyboard.insertText('"timeoutMs": 500,');
  await until(async () => (await field("timeoutMs").inputValue()) === "500");
  await says("No problems");
  expected = expected.replace('"second",\n', '"second",\n          "timeoutMs": 500,\n');
  assert.equal(await saved(), asOnWindows(expected));

  const undo = page.getByLabel("Undo");
  while (await undo.isEnabled()) await page.keyboard.press("Control+z");
  assert.equal(await saved(), asOnWindows(TEXT));
  await page.keyboard.press("Control+Shift+z");
  assert.equal(await saved(), asOnWindows(TEXT.replaceAll("first", "start")));
});

test("JSON that is not finished is kept, and told of, until it is", options, async (t) => {
  const { page, card, pick, field, button, replace, saved } = await edit(t);
  const notice = page.getByRole("alert").filter({ hasText: "“Input” is not JSON yet" });
  await pick("second");
  await page.locator("[data-field=input]").getByLabel("Written as").selectOption("json");
  await field("input").fill("[1,");
  await pick("first");
  await notice.waitFor();
  assert.ok(await button("Run").isDisabled());

  page.once("dialog", (dialog) => dialog.accept());
  await page.reload();
  await notice.waitFor();
  const moved = TEXT.replace('"nodes": [', '"nodes": [{ "id": "new", "type": "A.B", "input": 0 },');
  replace(moved);
  await card("new").waitFor();
  await button("Show it").click();
  await page.getByRole("heading", { name: "second" }).waitFor();
  await field("input").press("End");
  await page.keyboard.insertText("2");
  await field("input").getByText("2").waitFor();
  await page.keyboard.press("Control+z");
  await field("input").getByText("2").waitFor({ state: "detached" });
  await page.keyboard.insertText("3]");
  await page.getByText("Not saved").waitFor();
  assert.equal(await saved(), moved.replace('{ "$ref": "nodes.first" }', "[1,3]"));

  await field("input").fill("[4,");
  await button("Delete").click();
  await notice.getByText("[4,").waitFor();
  await button("Discard it").click();
  await notice.waitFor({ state: "detached" });
});

test("a Graph that is built on the canvas runs", options, async (t) => {
  const studio = await edit(t);
  const { page, card, pick, field, button, wire, says, saved } = studio;
  await pick("second");
  await page.keyboard.press("/");
  await page.keyboard.type("doub");
  await page.locator(".library [aria-current=true]").waitFor();
  await page.keyboard.press("Enter");
  await wire("double", "Output");
  await button("Add a condition").click();
  await page.getByLabel("Test").selectOption("gt");
  await page.getByLabel("Other value").fill("5");
  await page.getByText("result > 5").waitFor();

  await pick("first");
  await pick("second", { modifiers: ["Shift"] });
  await button("Repeat in a local loop").click();
  await field("maxIterations").fill("2");
  await card("Up to 2 rounds").waitFor();
  await page.locator(".library").getByText("find_order").dragTo(card("double"));
  await page.getByText("Tells <b>where</b> an order is").waitFor();
  await says("No problems");

  const { nodes, loops } = JSON.parse(await saved()).graphs.main;
  assert.deepEqual(loops, [{ entry: "first", end: "second", maxIterations: 2 }]);
  assert.deepEqual(nodes[3].dependsOn, ["double"]);
  const run = async (n) => {
    const body = { input: { n, id: "A17" } };
    return (await (await studio.request("/runs?wait=true", { body })).json()).result;
  };
  assert.deepEqual([await run(1), await run(0.5)], [8, null]);
});

test("the keyboard moves, copies, pastes, connects and deletes", options, async (t) => {
  const { page, card, pick, says, saved } = await edit(t);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await pick("first");
  await press("ArrowDown");
  await card("second").and(page.locator(".selected:focus")).waitFor();
  await press("Control+c", "Control+v");
  await card("second_2").waitFor();
  await press("Enter");
  await page.locator("[data-field=id] input:focus").waitFor();
  await page.getByLabel("Waits for").fill("second");
  await press("Enter");
  await says("No problems");
  assert.deepEqual(JSON.parse(await saved()).graphs.main.nodes[2].dependsOn, ["first", "second"]);
  // The first may only close the browser's list of suggestions.
  while (await page.locator(".form :focus").count()) await press("Escape");
  await press("Delete");
  assert.equal(await saved(), TEXT);

  // A start saves first, so what is shown beside it is the edited Graph.
  await press("Control+z");
  await page.getByRole("link", { name: "Run", exact: true }).click();
  await page.getByRole("region", { name: "Graph" }).getByText("second_2").waitFor();
});

test("an agent node gets tools and a sub-agent, and the Loop its steps", options, async (t) => {
  const { env } = await modelSaying(t, "Hello");
  const studio = await edit(t, filesWith(), { env });
  const { page, card, pick, field, button, wire, says, saved } = studio;
  await page.locator(".library").getByText("Agent node").click();
  await page.locator(".library").getByText("find_order").click();
  await button("New sub-agent").click();
  await says("1 error");
  await field("description").fill("Looks things up.\nAsk it first.");
  await card("agent").getByText("helper").dblclick();
  await card("worker").waitFor();
  await page.getByRole("navigation", { name: "The way here" }).getByText("main").click();

  await button("Add a Loop").click();
  await pick("first");
  await page.locator(".library").getByText("helper").click();
  await wire("helper", "first");
  await says("No problems");
  await pick("helper", { clickCount: 2 });
  await field("@name").fill("research");
  await page.keyboard.press("Enter");
  await says("No problems");

  const { graphs, loop } = JSON.parse(await saved());
  const [tool, { graph, description, inputSchema }] = graphs.main.nodes[2].tools;
  assert.equal(description, "Looks things up.\nAsk it first.");
  assert.deepEqual([tool, graph, inputSchema.required], ["find_order", "research", ["task"]]);
  assert.deepEqual(loop.steps.first.transitions, [{ next: "helper" }]);
  assert.deepEqual(
    loop.steps.helper.transitions.map(({ next }) => next),
    ["first", undefined],
  );
});

test("an invalid file opens, with each problem on its node and its field", options, async (t) => {
  const text = TEXT.replace('["first"]', '["firts"]').replace('"type"', '"typo": 1, "type"');
  const { page, card, pick, button, replace, says, saved } = await edit(t, filesWith(text));
  await card("second").locator("[data-problem=error]").waitFor();
  await pick("second");
  await page.locator("[data-field=dependsOn]").getByText('did you mean "first"?').waitFor();
  await page.locator(".problem-bar li button").click();
  await button("Remove typo").click();
  assert.equal(await saved(), TEXT.replace('["first"]', '["firts"]'));

  const odd = {
    nodes: [null, 1, { id: 2, tools: [{}], dependsOn: [[]] }],
    loops: [0],
    conditions: [[]],
  };
  replace({ graphs: { main: odd } });
  await page.locator('[data-id="/graphs/main/nodes/2"] .graph-heading').click();
  await page.locator(".form .problem-note").first().waitFor();

  replace(TEXT.replace('"sums",', '"sums"'));
  await says("line ");
  await button("Open the JSON").click();
  await page.locator(".cm-lint-marker-error").waitFor();
  await page.locator(".source .cm-line", { hasText: '"dependsOn"' }).click();
  await page.keyboard.press("End");
  await page.keyboard.type('"x": { "$ref": "no');
  await page.getByRole("option", { name: "nodes.first" }).waitFor();
});

test("a change outside shows up, and is never overwritten unasked", options, async (t) => {
  const { page, card, field, button, read, replace, saved } = await edit(t);
  await card("first").waitFor();
  replace(TEXT.replaceAll("first", "outer"));
  await card("outer").waitFor();

  await field("id").fill("mine");
  const theirs = TEXT.replaceAll("first", "theirs");
  replace(theirs);
  await page.keyboard.press("Control+s");
  await page.getByText("has changed on disk").waitFor();
  // Without an edit it is still not the version that a run would use.
  await page.getByLabel("Undo").click();
  assert.ok(await button("Run").isDisabled());
  await page.getByLabel("Redo").click();
  page.once("dialog", (dialog) => dialog.accept());
  await page.reload();
  await button("Compare").click();
  await page.locator(".cm-deletedChunk", { hasText: "theirs" }).first().waitFor();
  assert.equal(read(), theirs);
  await page.getByRole("dialog").getByText("Use the file").click();
  await card("theirs").waitFor();

  await page.getByLabel("Undo").click();
  replace(TEXT);
  await button("Overwrite it").click();
  assert.equal(await saved(), TEXT.replaceAll("first", "outer").replace("sums", "mine"));
});

test("the assistant's change is a diff to drop or accept", options, async (t) => {
  const proposed = JSON.stringify(JSON.parse(TEXT.replace('"nodes.second"', '"nodes.first"')));
  const { env } = await modelSaying(t, proposing("It ends <i>early</i>.", proposed));
  const { page, tab, button, saved } = await edit(t, filesWith(asOnWindows(TEXT)), { env });
  await tab("Assistant");
  await page.getByLabel("Describe a change").fill("End early");
  for (const [choice, last] of [
    ["Drop", "second"],
    ["Accept", "first"],
  ]) {
    await button("Propose a change").click();
    await page.getByText("It ends <i>early</i>.").waitFor();
    assert.equal(await page.locator(".cm-deletedChunk").count(), 1);
    await button(choice).click();
    assert.equal(await saved(), asOnWindows(TEXT.replace("nodes.second", `nodes.${last}`)));
  }
});

test("a new file begins from a choice, and edits outlast the server", options, async (t) => {
  const studio = await edit(
    t,
    { "other.json": TEXT },
    { browser: { locale: "zh-CN" }, restarts: true },
  );
  const { page, card, field, says, saved, origin, read } = studio;
  await page.getByText("工作流").click();
  await card("remember").waitFor();
  await page.getByText("已保存", { exact: true }).waitFor();
  await page.getByLabel("Switch to English").click();
  await says("No problems");
  await (await openPage(t, origin)).getByText("This tab has no valid token").waitFor();

  await field("id").fill("kept");
  await studio.crash();
  await page.getByText("The server does not answer").waitFor();
  const token = "another+token&of=32-characters-or-so";
  await studio.restart(["other.json"], token);
  await page.goto(`${origin}/#token=${encodeURIComponent(token)}`);
  await card("first").waitFor();
  assert.ok(await page.getByLabel("Undo").isDisabled());
  assert.equal(await page.getByText("has changed on disk").count(), 0);

  await studio.crash();
  await studio.restart([], token);
  await card("remember").waitFor();
  await page.getByRole("alert").waitFor({ state: "detached" });
  assert.equal(read("other.json"), TEXT);
  assert.equal(JSON.parse(await saved()).id, "kept");
});

test("edits stay with their project, and outlast a tab that is discarded", options, async (t) => {
  const studio = await edit(t, filesWith(), { restarts: true });
  const { page, field, saved, token } = studio;
  await field("id").fill("mine");
  const stored = await page.evaluate(() => {
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    return Object.values(sessionStorage).join();
  });
  assert.match(stored, /mine/);

  const twin = await startStudio(t, filesWith());
  await studio.crash();
  await studio.restart([], token, twin);
  await until(async () => (await field("id").inputValue()) === "sums");
  assert.ok(await page.getByLabel("Undo").isDisabled());

  await studio.crash();
  await studio.restart([], token);
  await page.getByText("Not saved").waitFor();
  assert.deepEqual([await saved(), twin.read()], [TEXT.replace("sums", "mine"), TEXT]);
});

test("of 500 nodes only those in sight are built, and any can be found", options, async (t) => {
  const nodes = Array.from({ length: 500 }, (_, at) => ({
    id: `n${at}`,
    type: "MATH.DOUBLE",
    dependsOn: at < 5 ? [] : [`n${at - 5}`],
    input: at,
  }));
  const definition = { version: 1, id: "large", graphs: { main: { nodes } } };
  const { page, card, field, says, saved } = await edit(t, filesWith(definition));
  await says("No problems");
  await page.getByRole("searchbox").fill("n487");
  await page.keyboard.press("Enter");
  await card("n487").waitFor();
  assert.ok((await page.locator(".react-flow__node").count()) < 150);
  await field("input").fill("-1");
  assert.equal(await saved(), JSON.stringify(definition, null, 2).replace(": 487", ": -1"));
});
