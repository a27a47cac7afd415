/** Finding and changing the references in expressions. */

import { isObject, type Json, type JsonObject } from "../json/value.js";

/** `$${` is how a template writes `${` itself. */
const PLACEHOLDER = /\$\$\{|\$\{([^}]*)\}/g;

/** The fields of a node that may read others. What `require` and `tools` hold is only data. */
export const expressionsOf = ({ require, tools, ...others }: JsonObject) => Object.values(others);

/** Calls `visit` with each path that is read, and writes what it gives in that path's place. */
function visitReferences(value: Json | undefined, visit: (path: string) => string): void {
  if (isObject(value)) {
    if (Object.hasOwn(value, "$literal")) return;
    if (typeof value.$ref === "string") value.$ref = visit(value.$ref);
    if (typeof value.$template === "string") {
      value.$template = value.$template.replace(PLACEHOLDER, (whole, path) =>
        path === undefined ? whole : `\${${visit(path)}}`,
      );
    }
  }
  if (typeof value !== "object" || value === null) return;
  for (const member of Object.values(value as JsonObject)) visitReferences(member, visit);
}

export function referencesIn(value: Json | undefined): string[] {
  const paths: string[] = [];
  visitReferences(value, (path) => {
    paths.push(path);
    return path;
  });
  return paths;
}

/** Makes each reference to `from`, or to something within it, one to `to`. */
export function redirect(values: (Json | undefined)[], from: string, to: string): void {
  visitReferences(values as Json[], (path) =>
    path === from || path.startsWith(`${from}.`) ? to + path.slice(from.length) : path,
  );
}
