// Past each limit the answer is an error, in a process that has too little memory for the input.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { temporaryDirectory } from "../support/process.mjs";
import { skipUnless } from "../support/requirements.mjs";
import { cases } from "./cases.mjs";

// 2 GiB, which unlike V8's own options covers what Rust allocates. And a minute of processor time,
// which unlike a timeout does not depend on how busy the machine is.
const CAPPED = `ulimit -d ${2 * 2 ** 20}; ulimit -t 60; exec "$@"`;
const skip = skipUnless(process.platform === "linux", "needs Linux, which enforces the cap");

for (const [index, [name, refusal]] of cases.entries()) {
  test(name, { skip }, async (t) => {
    const source = `import { cases } from "${import.meta.resolve("./cases.mjs")}";
      try {
        await cases[${index}][2](${JSON.stringify(temporaryDirectory(t))});
      } catch (error) {
        console.log(error.message);
      }`;
    const node = [process.execPath, "--input-type=module", "--eval", source];
    const { stdout } = await promisify(execFile)("sh", ["-c", CAPPED, "sh", ...node]);
    assert.match(stdout, refusal);
  });
}
