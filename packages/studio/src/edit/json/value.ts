/** Reading and changing JSON of any shape, since a definition that is being edited may be unsound. */

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };
export type Path = readonly (string | number)[];

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const textOf = (value: Json | undefined) => (typeof value === "string" ? value : "");
export const keysOf = (value: Json | undefined) => (isObject(value) ? Object.keys(value) : []);
export const ref = (path: string) => ({ $ref: path });

/** The objects in a list. */
export const objectsOf = (value: Json | undefined) => listOf(value).filter(isObject);

export const withoutBom = (text: string) => text.replace(/^\uFEFF/, "");

/** Nothing if the text is not JSON. */
export function parse(text: string): Json | undefined {
  try {
    return JSON.parse(withoutBom(text));
  } catch {
    return undefined;
  }
}

export function get(root: Json | undefined, ...path: Path): Json | undefined {
  let value = root;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value;
}

/** Makes the objects on the way. Without a `value`, it removes the member or element. */
export function set(root: Json, path: Path, value: Json | undefined): void {
  const [parentPath, key] = [path.slice(0, -1), path.at(-1) as string | number];
  const parent = get(root, ...parentPath);
  if (!isObject(parent) && !(Array.isArray(parent) && Number.isInteger(Number(key)))) {
    if (value !== undefined) set(root, parentPath, { [key]: value });
  } else if (value !== undefined) {
    // An assignment would take the name `__proto__` for the prototype.
    const member = { value, enumerable: true, writable: true, configurable: true };
    Object.defineProperty(parent, key, member);
  } else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}

/** Adds to a list, which need not exist. Gives the path of the new element. */
export function append(root: Json, path: Path, value: Json): Path {
  const list = listOf(get(root, ...path));
  set(root, path, [...list, value]);
  return [...path, list.length];
}

/** Takes elements out of an optional list, and the list with its last. */
export function removeWhere(root: Json, path: Path, test: (value: Json, at: number) => boolean) {
  const list = listOf(get(root, ...path));
  const kept = list.filter((value, at) => !test(value, at));
  if (kept.length < list.length) set(root, path, kept.length > 0 ? kept : undefined);
}

/** As RFC 6901 writes a path, and as problems name their place. */
export const pointerOf = (path: Path) =>
  path.map((key) => `/${`${key}`.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

export const pathOf = (pointer: string): string[] =>
  pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));

export const isWithin = (pointer: string, outer: string) =>
  pointer === outer || pointer.startsWith(`${outer}/`);

/** `wanted`, or else the first of `wanted_2`, `wanted_3`… that is not taken. */
export function freshName(wanted: string, taken: readonly string[]): string {
  const [names, stem] = [new Set(taken), wanted.replace(/_\d+$/, "")];
  let name = wanted;
  for (let number = 2; names.has(name); number++) name = `${stem}_${number}`;
  return name;
}
