import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { projectRoot } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { counting, temporaryStore } from "./support.mjs";

const skip = skipBeforeNode24();
const echo = agent({ nodes: [node("a", [], ref("input"))] });
const long = (word) => Array.from({ length: 2000 }, (_, n) => `${word} ${n}`).join();

/** Lends `use` the file of a closed store, through another SQLite. */
function withSql(path, use) {
  const database = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

test("a value can be read with nothing but the documented format", { skip }, async (t) => {
  const { store, path } = temporaryStore(t);
  const input = { text: long("é"), list: Array(5).fill({ more: long("😀") }) };
  await store.run(harness(echo), input);
  await store.close();
  const read = withSql(path, (database) => {
    const piece = database.prepare("SELECT body FROM run_pieces WHERE hash = ?");
    const whole = (bytes) => {
      const at = bytes.indexOf(1);
      if (at < 0) return bytes;
      const { body } = piece.get(bytes.subarray(at + 1, at + 21));
      return Buffer.concat([bytes.subarray(0, at), whole(body), whole(bytes.subarray(at + 21))]);
    };
    return JSON.parse(whole(database.prepare("SELECT output FROM run_calls").get().output));
  });
  assert.deepEqual(read, input);
});

test("pruning every run leaves no row behind", { skip }, async (t) => {
  const { store, path } = temporaryStore(t);
  const onBoundary = ({ iteration }) => ({ update: { note: long(iteration) } });
  await store.run(harness(counting), 3, { id: "r", onBoundary, metadata: long("metadata") });
  const fork = await store.fork("r", { iteration: 2, update: { note: long("fork") } });
  await store.resume(harness(counting), fork.id, { onBoundary });
  const failing = harness(echo, { nodes: { "T.ECHO": () => Promise.reject(long("error")) } });
  await assert.rejects(store.run(failing, long("input"), { id: "failed" }));
  await store.resume(failing, "failed", { resolutions: { a: { output: long("output") } } });
  assert.equal((await store.prune({ keep: 0 })).length, 3);
  await store.close();
  for (const table of ["runs", "run_calls", "run_boundaries", "run_pieces"]) {
    const rows = withSql(path, (database) => database.prepare(`SELECT 1 FROM ${table}`).all());
    assert.deepEqual([table, rows.length], [table, 0]);
  }
});

test("a damaged value fails only its own run, which can be pruned", async (t) => {
  const { store, path } = temporaryStore(t);
  for (const id of ["sound", "damaged"]) await store.run(harness(echo), long(id), { id });
  await store.close();
  writeFileSync(path, readFileSync(path, "latin1").replaceAll("damaged 7", "damaged 8"), "latin1");

  const reopened = openRunStore(path);
  await assert.rejects(reopened.replay("damaged"), /a stored value is damaged/);
  assert.deepEqual(await reopened.prune({ ids: ["damaged"] }), ["damaged"]);
  assert.equal((await reopened.get("sound")).input, long("sound"));
  await reopened.close();
});

test("a newer format, or a file of another kind, is refused untouched", { skip }, async (t) => {
  const { store, path } = temporaryStore(t);
  await store.close();
  withSql(path, (database) => database.exec("UPDATE ditto_schema SET version = 2"));
  const text = join(dirname(path), "agent.json");
  writeFileSync(text, JSON.stringify(counting));
  const cases = [
    [path, "the file has runs schema version 2, newer than the supported 1"],
    [text, "file is not a database"],
  ];
  for (const [file, cause] of cases) {
    const before = readFileSync(file);
    assert.throws(() => openRunStore(file), { message: `SQLite: cannot open ${file}: ${cause}` });
    assert.deepEqual(readFileSync(file), before);
  }
});

test("when the file cannot grow, the run stops, and goes on later", async (t) => {
  if (process.platform === "win32") return t.skip("needs ulimit");
  const { store, path } = temporaryStore(t);
  const pair = agent({ nodes: [node("big", [], 0, { type: "T.BIG" }), node("next", ["big"])] });
  await store.create(harness(pair), null, { id: "r" });
  const source = `
    import { randomBytes } from "node:crypto";
    import { openRunStore } from "@codesoul-co/ditto/backends";
    import { harness } from "./__test__/support/agent.mjs";
    const store = openRunStore(process.argv[1]);
    const nodes = { "T.BIG": () => randomBytes(1e6).toString("hex") };
    const agent = harness((await store.get("r")).definition, { nodes });
    const error = await store.resume(agent, "r").catch((error) => error);
    console.log(agent.ran.join(), error.message, (await store.get("r")).status);`;
  const limited = ["-c", 'ulimit -f 1000; exec "$@"', "sh", process.execPath];
  const command = [...limited, "--input-type=module", "--eval", source, path];
  const printed = execFileSync("sh", command, { cwd: projectRoot, encoding: "utf8" });
  assert.match(printed, /^big SQLite: .* interrupted\n$/);

  const roomy = harness(pair, { nodes: { "T.BIG": () => "small" } });
  const result = await store.resume(roomy, "r", { resolutions: { big: { retry: true } } });
  assert.deepEqual({ ...result }, { big: "small", next: "next" });
});
