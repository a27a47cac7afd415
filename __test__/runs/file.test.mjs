import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { projectRoot } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { counting, temporaryStore, withSql } from "./support.mjs";

const skip = skipBeforeNode24();
const echo = agent({ nodes: [node("a", [], ref("input"))] });
const long = (word) => Array.from({ length: 2000 }, (_, n) => `${word} ${n}`).join();

test("a value can be read with nothing but the documented format", { skip }, async (t) => {
  const { store, path } = temporaryStore(t);
  const input = { mark: ["^", "^2"], text: long("é"), list: Array(5).fill({ more: long("😀") }) };
  await store.run(harness(echo), input);
  await store.close();
  const read = withSql(path, (database) => {
    const piece = database.prepare("SELECT text FROM run_values WHERE name = unhex(?)");
    const whole = (packed) => {
      if (typeof packed === "string" && packed.startsWith("^")) {
        const rest = packed.slice(1);
        return rest.startsWith("^") ? rest : whole(JSON.parse(piece.get(rest).text));
      }
      if (Object(packed) !== packed) return packed;
      if (!Array.isArray(packed))
        return Object.fromEntries(Object.entries(packed).map(([key, it]) => [key, whole(it)]));
      if (packed[0] !== "^") return packed.map(whole);
      const [first, ...rest] = packed.slice(1).map(whole);
      return typeof first.concat === "function"
        ? first.concat(...rest)
        : Object.assign(first, ...rest);
    };
    const { body } = database.prepare("SELECT body FROM run_entries WHERE kind = 'ended'").get();
    return whole(JSON.parse(body).output);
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
  for (const table of ["run_heads", "run_entries", "run_values", "run_value_uses"]) {
    const rows = withSql(path, (database) => database.prepare(`SELECT 1 FROM ${table}`).all());
    assert.deepEqual([table, rows.length], [table, 0]);
  }
});

test("a pruned run's text is gone from the disk, but for what its fork has", async (t) => {
  const { store, path } = temporaryStore(t);
  const onBoundary = ({ iteration }) => ({ update: { note: long(`secret${iteration}`) } });
  await store.run(harness(counting), 3, { id: "r", onBoundary });
  await store.fork("r", { id: "fork", iteration: 2, metadata: long("label") });
  await store.fork("fork", { id: "second", iteration: 1 });
  await store.prune({ ids: ["r"] });
  const onDisk = () => [path, `${path}-wal`].map((file) => readFileSync(file, "latin1")).join();
  assert.deepEqual(
    [1, 2, 3].map((n) => onDisk().includes(`secret${n}`)),
    [true, false, false],
  );
  await store.prune({ ids: ["fork"] });
  assert.equal(onDisk().includes("secret"), false);
  assert.equal((await store.get("second")).metadata, long("label"));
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
  withSql(path, (database) => database.exec("UPDATE ditto_schema SET version = 3"));
  const text = join(dirname(path), "agent.json");
  writeFileSync(text, JSON.stringify(counting));
  const cases = [
    [path, "the file has runs schema version 3, newer than the supported 2"],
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

test("a replay ends with the journal, whatever the header counts", { skip }, async (t) => {
  const { store, path } = temporaryStore(t);
  await store.run(harness(echo), 1, { id: "r" });
  await store.close();
  const inflate = `UPDATE run_heads SET header = json_set(header, '$.iteration', ${2 ** 53 - 1})`;
  withSql(path, (database) => database.exec(inflate));
  const reopened = openRunStore(path);
  assert.equal((await reopened.replay("r")).callCount, 1);
  await reopened.close();
});
