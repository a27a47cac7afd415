// The studio as users meet it: the command in a folder of its own, and a browser on its address.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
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

const stacks = new WeakMap();

/**
 * Like `t.after`, but the last comes first, and one that throws does not keep the others from running.
 * So a page closes before its server ends, and that before its folder goes.
 */
function atEnd(t, step) {
  if (!stacks.has(t)) {
    stacks.set(t, []);
    t.after(async () => {
      const errors = [];
      for (const next of stacks.get(t).reverse())
        await (async () => next())().catch((it) => errors.push(it));
      if (errors.length > 0) throw errors[0];
    });
  }
  stacks.get(t).push(step);
}

function link(cwd) {
  const scope = join(cwd, "node_modules/@codesoul-co");
  mkdirSync(scope, { recursive: true });
  symlinkSync(join(import.meta.dirname, "../../.."), join(scope, "ditto"), "junction");
  symlinkSync(join(import.meta.dirname, ".."), join(scope, "ditto-studio"), "junction");
}

/** Runs `ditto studio` on `files`, of which one is `agent.json` unless `args` name another. */
export async function startStudio(t, files, { args = [], env = {}, install = link } = {}) {
  const folder = project({ after: (step) => atEnd(t, step) }, files, env);
  await install(folder.cwd);
  async function launch(args, options) {
    const server = folder.start(["studio", "--port", "0", ...args], options);
    atEnd(t, () => stop(server));
    let printed = "";
    server.child.stdout.on("data", (text) => {
      printed += text;
    });
    const address = /(http:\/\/[^/\s]+)\/#token=(\S+)\s/;
    await server.says("#token=");
    await until(() => address.test(printed));
    const [url, origin, token] = address.exec(printed);
    return { server, url: url.trim(), origin, token };
  }
  const { server, url, origin, token } = await launch(args);
  return {
    ...folder,
    launch,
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

function stop({ child, ended }) {
  child.kill("SIGKILL");
  return ended;
}

/**
 * A port that stays ours while the studio behind it is stopped and started again. The studio's own
 * could be given to another process meanwhile.
 */
async function withLastingAddress(t, studio) {
  let behind = studio;
  const front = createServer((near) => {
    if (!behind) return near.destroy();
    const far = connect(new URL(behind.origin).port, "127.0.0.1");
    for (const socket of [near, far]) socket.on("error", () => {});
    near.on("close", () => far.destroy());
    far.on("close", () => near.end());
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  atEnd(t, () => void front.close());
  await once(front, "listening");
  const origin = `http://127.0.0.1:${front.address().port}`;
  return {
    ...studio,
    origin,
    url: `${origin}/#token=${studio.token}`,
    async crash() {
      const { server } = behind;
      behind = undefined;
      await stop(server);
    },
    /** `other` is a studio whose folder is to be served in place of this one's. */
    async restart(args, token = studio.token, other = studio) {
      behind = await other.launch(args, { env: { DITTO_SERVER_TOKEN: token } });
    },
  };
}

/** Also fails the test if the page throws, or asks any other origin for anything. */
export async function openPage(t, url, options) {
  browser ??= launchBrowser();
  const settings = {
    viewport: { width: 1440, height: 900 },
    locale: "en-US",
    timezoneId: "UTC",
    ...options,
  };
  const context = await (await browser).newContext(settings);
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  atEnd(t, async () => {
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

/**
 * `startStudio` with a `page`. `browser` holds options of Playwright's `newContext`, and `restarts`
 * adds `crash` and `restart`.
 */
export async function openStudio(t, files, options = {}) {
  const started = await startStudio(t, files, options);
  const studio = options.restarts ? await withLastingAddress(t, started) : started;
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
