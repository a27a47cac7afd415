// The licences that must go with a bundle.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Of each package that esbuild's `metafile` names, from the working directory. */
export function noticesOf(metafile) {
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map((folder) => {
    const read = (file) => readFileSync(join(folder, file), "utf8").trim();
    const { name, version, license } = JSON.parse(read("package.json"));
    const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    if (!file && !license) throw new Error(`${name} has no licence`);
    return `${name} ${version}\n\n${file ? read(file) : `Licence: ${license}`}\n`;
  });
  return notices.join(`\n${"=".repeat(80)}\n\n`);
}
