// Opening a run store of format 1.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { idempotencyKey, stateDigest } from "@codesoul-co/ditto";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { refused, temporaryStore, withSql } from "../runs/support.mjs";
import { harness } from "../support/agent.mjs";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { nextTurn } from "../support/runtime.mjs";
import { sampleUrl } from "./support.mjs";

const skip = skipBeforeNode24();
const sample = sampleUrl("runs-version-1.sqlite");

/** A copy of the sample, after `sql`. */
function oldStore(t, sql) {
  const path = join(temporaryDirectory(t), "runs.sqlite");
  copyFileSync(sample, path);
  withSql(path, (database) => database.exec(sql));
  return path;
}

const versionOf = (path) =>
  withSql(path, (database) => database.prepare("SELECT version FROM ditto_schema").get().version);

test("waiting calls keep their ids and their idempotency keys", async (t) => {
  const { store } = temporaryStore(t, sample);
  const [suspended, failed] = [await store.get("suspended"), await store.get("failed")];
  assert.deepEqual([suspended.suspended[0].id, failed.uncertain[0].id], ["pay[1]", "pay[1]"]);
  const nodes = {
    "INFER.SAMPLE": () => null,
    "T.PAY": (_, context) => keys.push(idempotencyKey(context)),
  };
  const keys = [];
  await store.resume(harness(failed.definition, { nodes }), "failed", {
    resolutions: { "pay[1]": { retry: true } },
  });
  assert.deepEqual(keys, [stateDigest(['["failed",1]', "main", "pay[1]", ""])]);
});

test("it is refused while a process of that release holds a run", { skip }, async (t) => {
  if (process.platform !== "linux") return t.skip("needs flock");
  const path = oldStore(t, "UPDATE runs SET holder = 7 WHERE id = 'paused'");
  const holder = spawn("flock", [`${path}-holder-7`, "cat"]);
  t.after(() => holder.kill());
  holder.stdin.write("held");
  await once(holder.stdout, "data");
  assert.throws(() => openRunStore(path), refused("RUN_BUSY", /earlier release is running paused/));
  assert.equal(versionOf(path), 1);

  holder.stdin.end();
  await once(holder, "exit");
  const store = openRunStore(path);
  assert.deepEqual(
    [(await store.get("paused")).status, existsSync(`${path}-holder-7`)],
    ["interrupted", false],
  );
  await store.close();
});

test("a migration that is killed midway loses nothing", { skip }, async (t) => {
  const path = oldStore(
    t,
    `WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 12000)
    INSERT INTO run_calls (run, iteration, graph_id, node_id, node, attempt, status, started_at, ended_at, output)
    SELECT key, 0, 'main', 'extra' || n, 'T.PAY', 1, 'finished', 0, 0, CAST(json_quote(hex(randomblob(100))) AS BLOB)
    FROM runs, copies WHERE id = 'completed'`,
  );
  const source = `(await import("@codesoul-co/ditto/backends")).openRunStore(process.argv[1])`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", source, path], {
    cwd: projectRoot,
  });
  // The log grows once the transaction has more pages than SQLite keeps in memory.
  while (!statSync(`${path}-wal`, { throwIfNoEntry: false })?.size) await nextTurn();
  child.kill("SIGKILL");
  assert.deepEqual(await once(child, "exit"), [null, "SIGKILL"]);
  t.diagnostic(`killed at version ${versionOf(path)}`);

  const store = openRunStore(path);
  assert.deepEqual(
    [(await store.list()).length, (await store.calls("completed")).length],
    [7, 12006],
  );
  await store.close();
});

test("a value that was damaged fails only its own run", { skip }, async (t) => {
  const store = openRunStore(oldStore(t, "UPDATE runs SET input = x'7b' WHERE id = 'failed'"));
  await assert.rejects(store.get("failed"), /a stored value is damaged/);
  assert.deepEqual([(await store.list()).length, (await store.get("completed")).result], [7, 2]);
  await store.close();
});
