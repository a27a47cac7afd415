// Parts of the app that need no browser, bundled so that Node.js can import them.

import { join } from "node:path";
import { build } from "esbuild";

/** The exports of `files`, which are named from `src/edit`. */
export async function importEdit(...files) {
  const contents = files.map((file) => `export * from "./${file}";`).join("\n");
  const stdin = { contents, resolveDir: join(import.meta.dirname, "../src/edit") };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false });
  // Without a name, a stack trace would quote the whole bundle.
  const code = `${outputFiles[0].text}\n//# sourceURL=edit.js`;
  return await import(`data:text/javascript,${encodeURIComponent(code)}`);
}
