// Files that last as long as the process.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const directory = mkdtempSync(join(tmpdir(), "ditto-bench-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
let count = 0;

/** A path for a new SQLite file. */
export const newFile = () => join(directory, `${++count}.sqlite`);
