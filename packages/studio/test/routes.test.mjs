// The command and its routes, without a browser.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { project } from "../../../__test__/cli/support.mjs";
import { asOnWindows, filesWith, modelSaying, proposing, TEXT } from "./definitions.mjs";
import { startStudio, until } from "./support.mjs";

async function start(t, files, options) {
  const studio = await startStudio(t, files, options);
  async function ask(path, body, method) {
    const response = await studio.request(path, { body, method });
    return { ...(await response.json()), http: response.status };
  }
  return {
    ...studio,
    ask,
    put: (text, revision) => ask("/studio/file", { text, revision }, "PUT"),
    run: (id) => ask("/runs?wait=true", { id, input: { n: 1 } }),
  };
}

test("without the package, or with another version of it, the command says what to install", async (t) => {
  const { ditto, write } = project(t);
  const missing = await ditto(["studio"]);
  assert.equal(missing.code, 1);
  assert.match(
    missing.stderr,
    /not installed.*npm install --save-dev @codesoul-co\/ditto-studio@\d/s,
  );
  write("node_modules/@codesoul-co/ditto-studio/package.json", { version: "0.0.1" });
  assert.match((await ditto(["studio"])).stderr, /is version 0\.0\.1, and ditto is/);
});

test("the tarball holds the whole app, and the licences of what is in it", async (t) => {
  async function install(cwd) {
    const npm = (...args) => promisify(execFile)("npm", [...args, "--ignore-scripts"], { cwd });
    const { stdout } = await npm("pack", join(import.meta.dirname, ".."));
    await npm("install", "--offline", "--legacy-peer-deps", `./${stdout.trim()}`);
  }
  const { origin } = await startStudio(t, { "package.json": {} }, { install });
  const text = async (name) => {
    const response = await fetch(`${origin}/${name}`);
    assert.equal(response.status, 200, name);
    return await response.text();
  };
  const named = `${await text("")}${await text("studio.css")}`.matchAll(
    /"(?:\.\/)?([\w-]+\.\w+)"/g,
  );
  assert.equal((await Promise.all([...named].map(([, name]) => text(name)))).length, 4);
  assert.match(
    await text("THIRD-PARTY-NOTICES.txt"),
    /@codemirror\/view.*Open Font License.*react-dom/s,
  );
});

test("only the app's own files are open, and the routes need the token and the origin", async (t) => {
  const { origin, request, ask, read } = await start(t, filesWith());
  const page = await fetch(`${origin}/`);
  assert.match(await page.text(), /<title>Ditto Studio/);
  assert.match(page.headers.get("content-security-policy"), /default-src 'self'/);
  for (const path of ["/studio/file", "/studio/library", "/agent.json"]) {
    assert.equal((await fetch(origin + path)).status, 401, path);
  }
  assert.equal((await request("/agent.json")).status, 404);

  const body = { text: "{}", revision: (await ask("/studio/file")).revision };
  const headers = { origin: "https://other.example" };
  assert.equal((await request("/studio/file", { method: "PUT", body, headers })).status, 403);
  assert.equal((await ask("/studio/file", { ...body, file: "other.json" }, "PUT")).http, 400);
  assert.equal(read(), TEXT);
});

test("ditto serve has none of the studio's routes", async (t) => {
  const studio = await startStudio(t, filesWith());
  const server = studio.start(["serve", "agent.json", "--port", "0", "--store", "other.sqlite"], {
    env: { DITTO_SERVER_TOKEN: studio.token },
  });
  let printed = "";
  server.child.stdout.on("data", (text) => {
    printed += text;
  });
  const [origin] = await until(() => /http:\S+(?=\n)/.exec(printed));
  const headers = { authorization: `Bearer ${studio.token}` };
  assert.equal((await fetch(`${origin}/studio/file`, { headers })).status, 404);
});

test("a write keeps the bytes, the mode and a link, and never replaces an unseen version", async (t) => {
  const text = asOnWindows(TEXT);
  const { ask, put, read, write, cwd } = await start(t, filesWith(text));
  renameSync(join(cwd, "agent.json"), join(cwd, "real.json"));
  symlinkSync("real.json", join(cwd, "agent.json"));
  chmodSync(join(cwd, "real.json"), 0o660);
  const opened = await ask("/studio/file");
  assert.equal(opened.text, text);

  const saved = await put(text.replace("sums", "totals"), opened.revision);
  assert.equal(read("real.json"), text.replace("sums", "totals"));
  assert.equal(saved.agentId, "totals");
  assert.ok(lstatSync(join(cwd, "agent.json")).isSymbolicLink());
  assert.equal(statSync(join(cwd, "real.json")).mode & 0o777, 0o660);
  assert.deepEqual(
    readdirSync(cwd).filter((name) => name.endsWith(".tmp")),
    [],
  );

  const rivals = await Promise.all(["[1]", "[2]"].map((it) => put(it, saved.revision)));
  assert.deepEqual(rivals.map(({ http }) => http).sort(), [200, 409]);
  const { revision } = await ask("/studio/file");
  assert.equal((await put('"\ud800"', revision)).http, 400);
  assert.equal((await put(" ".repeat((8 << 20) + 1), revision)).error.code, "FILE_TOO_LARGE");

  write("agent.json", Buffer.from(`\uFEFF${TEXT}`, "utf16le"));
  const foreign = await ask("/studio/file");
  assert.match(foreign.unreadable, /not UTF-8/);
  assert.equal((await put(TEXT, foreign.revision)).error.code, "FILE_CHANGED");
});

test("runs use the last sound version of the file, whoever saved it", async (t) => {
  const { ask, put, run, write } = await start(t, filesWith("{"));
  assert.equal((await run("none")).http, 404);
  await put(TEXT, (await ask("/studio/file")).revision);
  assert.equal((await run("saved")).result, 4);

  write("agent.json", TEXT.replace('"nodes.second"', '"nodes.first"'));
  let count = 0;
  await until(async () => (await run(`outside-${count++}`)).result === 2);
  write("agent.json", TEXT.replace('["first"]', '["firts"]'));
  const { agentId, unserved } = await ask("/studio/file");
  assert.equal(agentId, "sums");
  assert.match(unserved, /firts/);
  assert.equal((await run("last")).result, 2);
});

test("a text is checked against the host, and replayed against a run", async (t) => {
  const { ask, run } = await start(t, filesWith());
  const library = await ask("/studio/library");
  assert.ok(library.nodeTypes.includes("MATH.DOUBLE"));
  assert.deepEqual(library.tools[0].inputSchema.required, ["id"]);

  const slip = await ask("/studio/check", { text: asOnWindows(TEXT.replace("DOUBLE", "DUBLE")) });
  const [{ path, hint, line }] = slip.problems;
  assert.deepEqual(
    [path, hint, line],
    ["/graphs/main/nodes/0/type", 'did you mean "MATH.DOUBLE"?', 9],
  );
  assert.equal(slip.outline.graphs[0].nodes.length, 2);

  await run("one");
  const replay = (text, id = "one") => ask("/studio/replay", { id, definition: JSON.parse(text) });
  assert.equal((await replay(TEXT)).matches, true);
  const { difference } = await replay(TEXT.replace('"nodes.first"', '"input.n"'));
  assert.deepEqual([difference.kind, difference.nodeId], ["input", "second"]);
  assert.equal((await replay("{}")).error.code, "INVALID_DEFINITION");
  assert.equal((await replay(TEXT, "absent")).error.code, "RUN_NOT_FOUND");
});

test("the assistant's model mends what the compiler finds, and has no tool to call", async (t) => {
  const { env, requests } = await modelSaying(
    t,
    proposing("It now ends early.", TEXT.replace('"nodes.second"', '"nodes.firts"')),
    proposing("Sorry.", TEXT.replace('"nodes.second"', '"nodes.first"')),
    "It doubles twice.",
    ...Array(3).fill(proposing("Here.", "{ oops")),
    401,
  );
  const { ask, read } = await start(t, filesWith(), { env });
  const assist = () => ask("/studio/assist", { text: TEXT, wish: "End after the first node" });
  const { summary, definition, problems } = await assist();
  assert.deepEqual([summary, problems], ["It now ends early.", []]);
  assert.deepEqual(definition.graphs.main.output, { $ref: "nodes.first" });
  assert.match(requests[0].messages[0].content, /MATH\.DOUBLE.*find_order/s);
  assert.equal(requests[0].tools, undefined);
  assert.match(requests[1].messages.at(-1).content, /\/graphs\/main\/output.*did you mean "first"/);
  assert.equal(read(), TEXT);

  assert.deepEqual(await assist(), { summary: "It doubles twice.", problems: [], http: 200 });
  assert.match((await assist()).error.message, /none of 3 answers was JSON/);
  assert.match((await assist()).error.message, /401/);
});
