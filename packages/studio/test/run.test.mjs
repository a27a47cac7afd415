// Starting, steering and looking into runs in the studio.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { chain, toolNode } from "../../../__test__/cli/support.mjs";
import { agent, node, op, ref, repeating } from "../../../__test__/support/agent.mjs";
import { openRuns, RUN_HOST } from "./run-support.mjs";
import { skipWithoutBrowser } from "./support.mjs";

const hold = (id, file, more) => ({ id, type: "T.HOLD", input: file, ...more });

/** Adds `step` to `total` until that is 3 or more. */
const counting = (label) =>
  agent(
    { nodes: [node("add", [], { label, sum: op("add", ref("input.total"), ref("input.step")) })] },
    {
      loop: repeating({
        maxIterations: 9,
        state: { total: 0, step: 1 },
        input: ref("state"),
        assign: { total: ref("result.add.sum") },
        until: op("gte", ref("state.total"), 3),
      }),
    },
  );

describe("a run", { skip: skipWithoutBrowser() }, () => {
  test("starts from an input, lights up its nodes, and can be cancelled", async (t) => {
    const definition = chain([
      node("first"),
      hold("slow", ref("input.file")),
      node("last", ["slow"]),
    ]);
    const { page, button, field, region, write, start, shows, hasStatus } = await openRuns(
      t,
      definition,
    );
    assert.deepEqual(JSON.parse(await field("Input").innerText()), { file: "" });
    await field("Input").fill("[1,]");
    await button("Run").click();
    await page.getByRole("alert").getByText("Line 1 cannot be read").waitFor();
    await field("Input").fill('{ "order": 12345678901234567890 }');
    await button("Run").click();
    await page.getByRole("alert").getByText("order is an integer past 2^53").waitFor();

    await start({ file: "never" });
    await shows("first", "succeeded");
    await shows("slow", "running");
    await button("Cancel").click();
    await hasStatus("cancelled");
    await shows("slow", "cut off");
    await shows("last", "not called");

    await button("Run again").click();
    assert.deepEqual(JSON.parse(await field("Input").innerText()), { file: "never" });
    await start({ file: "go" });
    await shows("slow", "running");
    write("go", "");
    await hasStatus("completed");
    await page.getByRole("option", { name: "slow" }).click();
    await page.reload();
    assert.equal(await region("Output").locator(".value").textContent(), "go");

    await page.getByLabel("Status of the runs").selectOption("cancelled");
    await page.getByRole("link", { name: "never" }).waitFor();
    assert.equal(await page.locator(".runs-item").count(), 1);
  });

  test("opens on the call that failed, and goes on as the user resolves it", async (t) => {
    const { page, button, region, effects, start, hasStatus } = await openRuns(
      t,
      chain([toolNode("till", "crash"), node("after", ["till"])]),
    );
    await start({});
    await page.getByRole("note").getByText("Failed at crash").waitFor();
    assert.match(await region("Error").textContent(), /the till is jammed/);
    await button("No, call it again").click();
    await page.getByRole("group", { name: "till@2" }).waitFor();
    await button("Yes, give its output…").click();
    await button("Go on with this output").click();
    await hasStatus("completed");
    assert.deepEqual(effects(), ["crash", "crash"]);
  });

  test("begins with the keys that templates read, and names a node that failed without a call", async (t) => {
    const input = { $template: `\${input.user.name} \${input.tags.0}` };
    const ask = { id: "ask", kind: "agent", model: { model: "m" }, input: ref("input.count") };
    const { page, field, start, shows } = await openRuns(t, chain([node("greet", [], input), ask]));
    const sample = { user: { name: "" }, tags: [], count: "" };
    assert.deepEqual(JSON.parse(await field("Input").innerText()), sample);
    await start({ ...sample, tags: ["a"], count: 1 });
    await page.getByRole("note").getByText("Failed at ask").waitFor();
    await shows("ask", "failed");
  });

  test("is forked with another state, and replayed against the edited file", async (t) => {
    const { page, button, field, region, write, ditto, start, hasStatus } = await openRuns(
      t,
      counting("old"),
    );
    await start({});
    await hasStatus("completed");
    await button("Replay").click();
    await page.getByText("makes the 3 recorded calls").waitFor();
    write("agent.json", counting("new"));
    await page.getByText("First difference: add gets another input").waitFor();
    assert.deepEqual(await page.locator("del, ins").allTextContents(), ['"old"', '"new"']);
    assert.deepEqual(await page.locator("mark").allTextContents(), ["old", "new"]);

    await button("Fork").click();
    await page.getByLabel("Boundary").selectOption("1");
    await field("State").fill('{ "total": 1 }');
    await button("Fork and run").click();
    await page.getByText("can change step, but not remove it").waitFor();
    await field("State").fill('{ "total": 1, "step": 40 }');
    await button("Fork and run").click();
    await page.getByText("forked from").waitFor();
    await region("Result").getByText("41").waitFor();

    // One that another process makes is listed too.
    const id = decodeURIComponent(page.url().split("/").at(-1));
    await ditto(["fork", id, "--at", "1", "--id", "a/b c"]);
    await page.locator(".runs-item", { has: page.getByTitle("a/b c") }).click();
    await hasStatus("paused");
    await button("Resume as edited").click();
    await page.getByRole("alert").getByText("add gets another input").waitFor();
    await button("Resume").click();
    await hasStatus("completed");
  });

  test("that is long is followed whole, with few rows built and little sent again", async (t) => {
    const length = 450;
    const each = node("each", ["before"], ref("item"), { forEach: { items: ref("input") } });
    const definition = chain([hold("before", "begin"), each, hold("after", "end")]);
    const { page, write, start, shows, hasStatus } = await openRuns(t, definition);
    await start(Array.from({ length }, (_, at) => at));
    await shows("before", "running");
    write("begin", "");
    await shows("after", "running");
    const last = page.waitForResponse(async (response) => {
      const isOfRun = response.url().includes("/studio/runs/");
      return isOfRun && (await response.text().catch(() => "")).includes("completed");
    });
    write("end", "");
    await hasStatus("completed");
    assert.ok((await (await last).text()).split("each[").length <= 100);
    const rows = page.getByRole("listbox").getByRole("option");
    assert.equal(await rows.first().getAttribute("aria-setsize"), String(length + 2));
    assert.ok((await rows.count()) < 60);
  });

  test("is picked up again when a server that died comes back", async (t) => {
    const definition = chain([hold("slow", "go", { idempotent: true })]);
    const studio = await openRuns(t, definition, { restarts: true });
    const { page, write, shows, hasStatus } = studio;
    await studio.start({});
    await shows("slow", "running");
    await studio.crash();
    await page.getByText("The server does not answer").waitFor();
    write("go", "");
    await studio.restart(RUN_HOST);
    await hasStatus("completed");
    await page.getByRole("option", { name: "cut off slow" }).waitFor();
  });
});
