// Real runs in a real store, and their reports in a real browser.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { createAgent, createInferWorker } from "@codesoul-co/ditto";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { launchBrowser } from "../../support/browser.mjs";
import { config, echo, worker } from "../../support/runtime.mjs";
import { project } from "../support.mjs";

/** A project with a store, and an Agent that has `T.ECHO`, the other `nodes`, and a `provider`. */
export async function recording(t, definition, options = {}) {
  const { nodes, provider, defaults, workers: more, sandbox } = options;
  let store;
  t.after(() => store?.close());
  const folder = project(t);
  store = openRunStore(join(folder.cwd, "runs.sqlite"));
  const workers = {
    test: worker({ ...echo, ...nodes }),
    ...(provider && { infer: createInferWorker({ providers: { only: provider }, defaults }) }),
    ...more,
  };
  const agent = await createAgent(definition, { config, workers, sandbox });
  t.after(() => agent.close());
  const report = (...args) => folder.ditto(["report", "--store", "runs.sqlite", ...args]);
  return {
    ...folder,
    store,
    report,
    run: (input = null, options) => store.run(agent, input, { id: "r", ...options }),
    resume: (options, id = "r") => store.resume(agent, id, options),
    async open(id = "r") {
      const { code, stderr } = await report(id, "--out", "page.html");
      assert.deepEqual([code, stderr], [0, ""]);
      return open(t, join(folder.cwd, "page.html"));
    },
  };
}

let launched;
after(async () => (await launched)?.close());

/** The test fails if the page logs, throws, or asks for anything but itself. */
async function open(t, file) {
  launched ??= launchBrowser();
  const page = await (await launched).newPage({
    viewport: { width: 1400, height: 1000 },
    locale: "en-US",
    timezoneId: "UTC",
  });
  page.setDefaultTimeout(120_000);
  const { href } = pathToFileURL(file);
  const noise = [];
  page.on("console", (message) => noise.push(message.text()));
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("request", (request) => request.url() !== href && noise.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(noise, []);
  });
  await page.goto(href);
  await page.locator(".graph-card").first().waitFor();
  await page.getByRole("listbox").getByRole("option").first().waitFor();

  const region = (name) => page.getByRole("region", { name, exact: true });
  /** For each match, the label of its sign and then its `parts`. */
  const described = (locator, parts) =>
    locator.evaluateAll(
      (all, parts) =>
        all.map((it) => {
          const words = [...it.querySelectorAll(parts)].map((part) => part.textContent);
          return `${words.filter(Boolean).join(" ")}: ${it.querySelector(".sign").ariaLabel}`;
        }),
      parts,
    );
  return {
    page,
    region,
    box: (path) => region("Graph").locator(`[data-id$=" ${path}"] b`).first(),
    amount: (path) =>
      region("Graph").locator(`[data-id$=" ${path}"] .graph-marks`).first().textContent(),
    boxes: () => described(page.locator(":is(.graph-heading, .graph-tool):has(.sign)"), "b"),
    rows: () => described(page.getByRole("listbox").getByRole("option"), "b, small"),
    heading: () => region("Details").locator("h2").textContent(),
    value: (name) => region(name).locator(".value").textContent(),
    text: (name) => region(name).textContent(),
    notice: () => page.getByRole("note").textContent(),
  };
}
