import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { projectRoot, temporaryDirectory } from "../../../../__test__/support/process.mjs";

/** Gives the command's file. Copies, since Node.js resolves imports from where a link leads. */
export function install(t, hasPostgres = true) {
  const modules = join(temporaryDirectory(t), "node_modules");
  const add = (root, name) => {
    for (const part of ["package.json", "dist"]) {
      const filter = (from, to) => !/\.node$|types$/.test(from) || void symlinkSync(from, to);
      cpSync(join(projectRoot, root, part), join(modules, name, part), { recursive: true, filter });
    }
  };
  add(".", "@codesoul-co/ditto");
  if (hasPostgres) {
    add("packages/postgres", "@codesoul-co/ditto-postgres");
    symlinkSync(join(projectRoot, "node_modules/pg"), join(modules, "pg"));
  }
  return join(modules, "@codesoul-co/ditto/dist/cli.js");
}
