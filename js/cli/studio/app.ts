/** The files of the package `@codesoul-co/ditto-studio`. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { version } from "../command.js";
import { CommandError } from "../failure.js";

const PACKAGE = "@codesoul-co/ditto-studio";

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

/** The page can reach this server and nothing else. CodeMirror writes its styles into the page. */
const POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

/** An answer for each path. */
export type StaticFiles = ReadonlyMap<string, () => Response>;

/** They are read at once, so that no request names a file. */
export function loadApp(): StaticFiles {
  const folder = join(packageFolder(), "dist");
  if (!existsSync(folder))
    throw new CommandError(`${PACKAGE} is not built`, "in its clone: npm run build:studio");
  return new Map(
    readdirSync(folder).map((name) => {
      const body = readFileSync(join(folder, name));
      const headers = {
        "content-type": TYPES[extname(name)] ?? "text/plain; charset=utf-8",
        "content-security-policy": POLICY,
        "x-content-type-options": "nosniff",
        "cache-control": "no-cache",
      };
      return [name === "index.html" ? "/" : `/${name}`, () => new Response(body, { headers })];
    }),
  );
}

/** Beside the command, or else in the project, since the command may be installed globally. */
function packageFolder(): string {
  const hint = `npm install --save-dev ${PACKAGE}@${version()}`;
  const manifest = [import.meta.url, join(process.cwd(), "package.json")].map(find).find(Boolean);
  if (!manifest)
    throw new CommandError(`the studio is the package ${PACKAGE}, which is not installed`, hint);
  const installed = JSON.parse(readFileSync(manifest, "utf8")).version;
  if (installed === version()) return dirname(manifest);
  throw new CommandError(`${PACKAGE} is version ${installed}, and ditto is ${version()}`, hint);
}

function find(from: string): string | undefined {
  try {
    return createRequire(from).resolve(`${PACKAGE}/package.json`);
  } catch {
    return undefined;
  }
}
