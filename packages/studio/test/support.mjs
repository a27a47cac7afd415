// The studio as users meet it: the command in a folder of its own, and a browser on its address.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { project } from "../../../__test__/cli/support.mjs";
import { launchBrowser } from "../../../__test__/support/browser.mjs";

export { skipWithoutBrowser } from "../../../__test__/support/browser.mjs";

const PATIENCE_MS = 90_000;

/** One for all tests of a file, since starting it takes longer than most of them. */
let browser;
after(async () => (await browser)?.close());

function link(cwd) {
  const scope = join(cwd, "node_modules/@codesoul-co");
  mkdirSync(scope, { recursive: true });
  symlinkSync(join(import.meta.dirname, "../../.."), join(scope, "ditto"), "junction");
  symlinkSync(join(import.meta.dirname, ".."), join(scope, "ditto-studio"), "junction");
}

/** Runs `ditto studio` on `files`, of which one is `agent.json` unless `args` name another. */
export async function startStudio(t, files, { args = [], env = {}, install = link } = {}) {
  const folder = project(t, files, env);
  await install(folder.cwd);
  const server = folder.start(["studio", "--port", "0", ...args]);
  let printed = "";
  server.child.stdout.on("data", (text) => {
    printed += text;
  });
  await server.says("#token=");
  await server.says("\n");
  const [url, origin, token] = /(http:\/\/[^/\s]+)\/#token=(\S+)/.exec(printed);
  return {
    ...folder,
    server,
    url,
    origin,
    token,
    read: (name = "agent.json") => readFileSync(join(folder.cwd, name), "utf8"),
    /** A request with the token. A `body` is sent as JSON. */
    request: (path, { body, method = body ? "POST" : "GET", headers } = {}) =>
      fetch(origin + path, {
        method,
        headers: {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          ...headers,
        },
        body: body && JSON.stringify(body),
      }),
  };
}

/** Also fails the test if the page throws, or asks any other origin for anything. */
export async function openPage(t, url, options) {
  browser ??= launchBrowser();
  const settings = { viewport: { width: 1440, height: 900 }, locale: "en-US", ...options };
  const context = await (await browser).newContext(settings);
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => {
    if (!request.url().startsWith(new URL(url).origin)) faults.push(request.url());
  });
  await page.goto(url);
  return page;
}

/** `startStudio` with a `page`. `browser` holds options of Playwright's `newContext`. */
export async function openStudio(t, files, options = {}) {
  const studio = await startStudio(t, files, options);
  return { ...studio, page: await openPage(t, studio.url, options.browser) };
}

/** Asks again until `check` gives something, and then gives that. */
export async function until(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await check();
    if (found) return found;
    assert.ok(Date.now() < deadline, `It never came true: ${check}`);
    await setTimeout(50);
  }
}
