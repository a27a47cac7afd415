/** Changes to the text of a JSON file that leave every other byte of it as it is. */

import { type Node, parseTree } from "jsonc-parser";
import { marginAt, newlineOf, print, printKey, type Style, styleOf } from "./print.js";
import { get, isObject, type Json, type JsonObject, type Path, parse, set } from "./value.js";

/** One member of a changed list or object: one that was there, at index `was`, or a new one. */
interface Member {
  readonly was?: number;
  readonly key?: string;
  readonly value: Json;
}

/** The text that stands for `value` and differs least from `text`, which must be JSON. */
export function rewrite(text: string, value: Json): string {
  const root = treeOf(text) as Node;
  const written = new Rewriter(text).value(root, parse(text) as Json, value, true);
  return text.slice(0, root.offset) + written + text.slice(endOf(root));
}

/** The value at `path` as it is written, without the margin of its first line. */
export function sourceAt(text: string, path: Path): string | undefined {
  const node = nodeAt(text, path);
  if (!node) return undefined;
  const margin = marginAt(text, node.offset);
  const lines = text.slice(node.offset, endOf(node)).split(/\r\n?|\n/);
  return lines.map((it) => (it.startsWith(margin) ? it.slice(margin.length) : it)).join("\n");
}

/** Puts `source`, which must be JSON, at `path` as it is written. */
export function withSource(text: string, path: Path, source: string): string {
  const node = nodeAt(text, path);
  if (!node) {
    const root = parse(text) as Json;
    set(root, path, null);
    return withSource(rewrite(text, root), path, source);
  }
  const lineBreak = newlineOf(text) + marginAt(text, node.offset);
  return (
    text.slice(0, node.offset) + source.trim().split("\n").join(lineBreak) + text.slice(endOf(node))
  );
}

/** Of a key that is written twice, the last counts, as it does for `JSON.parse`. */
export function nodeAt(text: string, path: Path): Node | undefined {
  let node = treeOf(text);
  for (const key of path) {
    node =
      node?.type === "object"
        ? node.children?.findLast((it) => keyOf(it) === `${key}`)?.children?.[1]
        : node?.children?.[Number(key)];
  }
  return node;
}

/** Where the field at `path` is after a change, unless what held it is gone. */
export function follow(
  path: Path,
  before: Json | undefined,
  after: Json | undefined,
): Path | undefined {
  const [key = "", ...rest] = path;
  const old = get(before, key);
  if (rest.length === 0 || old === undefined) return path;
  let now: string | number | undefined;
  if (Array.isArray(before) && Array.isArray(after)) {
    const at = alignLists(before, after).findIndex(({ was }) => was === Number(key));
    now = at < 0 ? undefined : at;
  } else if (isObject(before) && isObject(after)) {
    const keys = Object.keys(before);
    now = alignObjects(keys, after).find(({ was }) => was === keys.indexOf(`${key}`))?.key;
  }
  if (now === undefined) return undefined;
  const inner = follow(rest, old, get(after, now));
  return inner && [now, ...inner];
}

let parsed: { text: string; tree: Node | undefined } | undefined;

/** Every field of a form asks about the same text. */
function treeOf(text: string): Node | undefined {
  if (parsed?.text !== text) parsed = { text, tree: parseTree(text.replace(/^\uFEFF/, " ")) };
  return parsed.tree;
}

const endOf = (node: Node) => node.offset + node.length;
const keyOf = (property: Node): string => property.children?.[0]?.value;

class Rewriter {
  readonly #text: string;
  readonly #style: Style;

  constructor(text: string) {
    this.#text = text;
    this.#style = styleOf(text);
  }

  /** `hasOwnLine` tells whether the value may spread over several lines. */
  value(node: Node, before: Json, after: Json, hasOwnLine: boolean): string {
    if (isEqual(before, after)) return this.#text.slice(node.offset, endOf(node));
    const children = node.children ?? [];
    let members: Member[] = [];
    if (Array.isArray(before) && Array.isArray(after)) members = alignLists(before, after);
    if (isObject(before) && isObject(after)) members = alignObjects(children.map(keyOf), after);
    if (members.length > 0 && children.length > 0) return this.#container(node, before, members);
    return print(after, this.#style, hasOwnLine ? marginAt(this.#text, node.offset) : undefined);
  }

  #container(node: Node, before: Json, members: readonly Member[]): string {
    const [text, style] = [this.#text, this.#style];
    const children = node.children as [Node, ...Node[]];
    const gapBefore = (at: number) =>
      text.slice(endOf(children[at - 1] as Node), children[at]?.offset);
    const opening = text.slice(node.offset, children[0].offset);
    const closing = text.slice(endOf(children.at(-1) as Node), endOf(node));
    const soleGap = /[\r\n]/.test(opening) ? `,${opening.slice(1)}` : `,${style.space}`;
    const usualGap = children.length > 1 ? gapBefore(children.length - 1) : soleGap;
    const margin = /[\r\n]([ \t]*)$/.exec(usualGap)?.[1];

    const written = members.map(({ was, key, value }, at) => {
      const gap = at === 0 ? opening : was ? gapBefore(was) : usualGap;
      const child = was === undefined ? undefined : children[was];
      if (!child) {
        const name = key === undefined ? "" : printKey(key, style);
        return gap + name + print(value, style, margin, name.length);
      }
      const hasOwnLine = margin !== undefined;
      if (key === undefined) {
        return gap + this.value(child, get(before, was as number) as Json, value, hasOwnLine);
      }
      const [name, content] = child.children as [Node, Node];
      const spelt = name.value === key ? text.slice(name.offset, endOf(name)) : JSON.stringify(key);
      const colon = text.slice(endOf(name), content.offset);
      // Each of two members with one key has a value of its own.
      const isShadowed = children.some((it) => it.offset > child.offset && keyOf(it) === key);
      const old = isShadowed ? value : (get(before, name.value) as Json);
      return gap + spelt + colon + this.value(content, old, value, hasOwnLine);
    });
    return written.join("") + closing;
  }
}

/** Members stay where they are. If just one key has gone and one has come, that was a renaming. */
function alignObjects(keys: readonly string[], after: JsonObject): Member[] {
  const known = new Set(keys);
  const added = Object.keys(after).filter((key) => !known.has(key));
  const gone = keys.filter((key) => !Object.hasOwn(after, key));
  const renamed = added.length === 1 && gone.length === 1 ? added.pop() : undefined;
  const kept = keys.flatMap((old, was) => {
    const key = Object.hasOwn(after, old) ? old : renamed;
    return key === undefined ? [] : [{ was, key, value: after[key] as Json }];
  });
  return [...kept, ...added.map((key) => ({ key, value: after[key] as Json }))];
}

/** Elements are known by their `id`, or else by their value. Two strangers in one place are one. */
function alignLists(before: readonly Json[], after: readonly Json[]): Member[] {
  const identity = (it: Json) => JSON.stringify(get(it, "id") ?? it);
  const [olds, news] = [before.map(identity), after.map(identity)];
  const lastPlaces = (all: string[]) => new Map(all.map((it, at) => [it, at]));
  const [lastOld, lastNew] = [lastPlaces(olds), lastPlaces(news)];
  let was = 0;
  return after.map((value, at) => {
    const isGone = () => was < olds.length && (lastNew.get(olds[was] as string) ?? -1) < at;
    const wasThere = (lastOld.get(news[at] as string) ?? -1) >= was;
    while (wasThere && isGone()) was++;
    return olds[was] === news[at] || isGone() ? { was: was++, value } : { value };
  });
}

function isEqual(a: Json | undefined, b: Json | undefined): boolean {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every(
      (key) => Object.hasOwn(b, key) && isEqual((a as JsonObject)[key], (b as JsonObject)[key]),
    )
  );
}
