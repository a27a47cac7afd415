import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { temporaryDirectory } from "../support/process.mjs";

const host = fileURLToPath(new URL("crashing-host.mjs", import.meta.url));
const launch = (...args) => spawnSync(process.execPath, [host, ...args], { encoding: "utf8" });

function finish(directory) {
  const { stdout, stderr } = launch(directory);
  assert.equal(stderr, "");
  return { ...JSON.parse(stdout), ledger: readFileSync(join(directory, "ledger"), "utf8") };
}

test("a run killed at any save resumes in a new process, and no Node runs twice", (t) => {
  const unbroken = finish(temporaryDirectory(t));
  assert.deepEqual([unbroken.result, unbroken.saves], [{ n: 4 }, 14]);
  let uncertainResumes = 0;
  for (let save = 0; save < unbroken.saves; save++) {
    for (const moment of ["before", "after"]) {
      const directory = temporaryDirectory(t);
      assert.equal(launch(directory, moment, `${save}`).signal, "SIGKILL");
      const { result, ledger, reported, stored } = finish(directory);
      assert.deepEqual(
        [result, ledger, reported],
        [unbroken.result, unbroken.ledger, stored],
        `${moment} save ${save}`,
      );
      if (reported.length > 0) uncertainResumes++;
    }
  }
  // Each of the four waves is uncertain after its announcement, and still before its confirmation.
  assert.equal(uncertainResumes, 8);
});
