// Bundles the app into dist/, with the licences of all that went into it.

import { cpSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { noticesOf } from "../../scripts/notices.mjs";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: { studio: "src/main.tsx" },
  absWorkingDir: process.cwd(),
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome120", "firefox120", "safari17.5"],
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
});
cpSync("public", "dist", { recursive: true });
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesOf(metafile));
