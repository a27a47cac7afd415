// Standalone Next.js builds that serve the handler of `./server`. Build first. Each build runs after
// its project's packages are gone, as in a container that has only that folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { temporaryDirectory } from "../support/process.mjs";
import { fixtures } from "../support/project.mjs";
import { MAIN, projectWithTools } from "./installed.mjs";

const TOOLS = ["next@16.5.3", "react@19", "react-dom@19", "valibot@1", "@valibot/to-json-schema@1"];
const TOKEN = "a-token-of-the-next-check";

const INSTALLS = {
  "the binary in the package": {},
  "a platform package": { isRelease: true },
};
const EXTERNAL = { serverExternalPackages: [MAIN] };
const BUILDS = {
  "no setting": { flags: [] },
  serverExternalPackages: { flags: [], setting: EXTERNAL },
  "serverExternalPackages and --webpack": { flags: ["--webpack"], setting: EXTERNAL },
};

/** Next.js takes 0 for its default. */
async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Gives a `fetch` of a path, once the server answers. */
async function serveAlone(t, { cwd }) {
  const folder = join(temporaryDirectory(t), "standalone");
  renameSync(join(cwd, ".next/standalone"), folder);
  rmSync(join(cwd, ".next"), { recursive: true });
  renameSync(join(cwd, "node_modules"), join(cwd, "hidden"));
  t.after(() => renameSync(join(cwd, "hidden"), join(cwd, "node_modules")));

  const env = { PORT: await freePort(), HOSTNAME: "127.0.0.1", DITTO_SERVER_TOKEN: TOKEN };
  const stdio = ["ignore", "ignore", "inherit"];
  const server = spawn(process.execPath, ["server.js"], { cwd: folder, env, stdio });
  t.after(() => server.kill("SIGKILL"));
  const headers = { authorization: `Bearer ${TOKEN}` };
  const call = (path, init) =>
    fetch(`http://127.0.0.1:${env.PORT}/api${path}`, { headers, ...init });
  while (!(await call("/agent/health").catch(() => false))) {
    assert.equal(server.exitCode, null);
    await delay(100);
  }
  return call;
}

async function assertServes(call) {
  const body = JSON.stringify({ id: "first", input: "Hello Next" });
  const response = await call("/agent/runs?wait=true", { method: "POST", body });
  assert.equal(response.status, 201);
  assert.equal((await response.json()).result, "Hello Next");
  assert.match(await (await call("/agent/runs/first/events")).text(), /"node.finished".*"end"/s);
  assert.equal((await call("/agent/runs", { headers: {} })).status, 401);

  const { properties, mcp } = await (await call("/peers", { method: "POST" })).json();
  assert.deepEqual(properties, { city: { type: "string" } });
  assert.match(mcp, /npm install @modelcontextprotocol\/sdk/);
}

for (const [install, options] of Object.entries(INSTALLS)) {
  test(`Next.js with ${install}`, async (t) => {
    const project = await projectWithTools(t, TOOLS, options);
    cpSync(join(fixtures, "next"), project.cwd, { recursive: true });
    for (const [name, { flags, setting }] of Object.entries(BUILDS)) {
      await t.test(name, async (t) => {
        const config = JSON.stringify({ output: "standalone", ...setting });
        writeFileSync(join(project.cwd, "next.config.mjs"), `export default ${config}`);
        await project.tool("next", "build", ...flags);
        await assertServes(await serveAlone(t, project));
      });
    }
  });
}
