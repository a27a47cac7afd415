import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));

/** A new empty directory, removed when the test ends. */
export function temporaryDirectory(t) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "ditto-")));
  t.after(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Runs module source in a new process, where the package can be imported by name; gives stdout. */
export async function runModule(source, nodeOptions = [], cwd = projectRoot) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [...nodeOptions, "--input-type=module", "--eval", source],
    { cwd, timeout: 120_000 },
  );
  return stdout.trim();
}
