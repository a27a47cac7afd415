/**
 * JSON in which equal values are written once. Each turn of a conversation repeats all the earlier
 * ones, so a page of plain JSON would grow with the square of the run.
 */

type Scalar = string | number | boolean | null;

/** Each distinct value, after its members, which it names by position. The last is the whole. */
export type Packed = (Scalar | number[] | Record<string, number>)[];

/** What is written in the place of each text, also of a key, and of each object. */
export interface Masks {
  text(text: string): string;
  object(value: object): object;
}

/** Gives the text of each entry. `keyOf` may shorten a text, as long as it keeps texts apart. */
export function pack(whole: unknown, keyOf: (text: string) => string, masks?: Masks): string[] {
  const entries: string[] = [];
  const positions = new Map<string, number>();
  const seen = new WeakMap<object, number>();
  /** The last of each length, so that a document which every call was given is read once. */
  const texts = new Map<number, { text: string; position: number }>();

  function add(entry: unknown): number {
    const text = JSON.stringify(entry);
    const key = keyOf(text);
    const position = positions.get(key) ?? entries.push(text) - 1;
    positions.set(key, position);
    return position;
  }

  function addText(text: string): number {
    const known = texts.get(text.length);
    const position = known?.text === text ? known.position : add(masks?.text(text) ?? text);
    texts.set(text.length, { text, position });
    return position;
  }

  function visit(value: unknown): number {
    if (typeof value === "string") return addText(value);
    if (typeof value !== "object" || value === null) return add(value ?? null);
    const position =
      seen.get(value) ?? add(mapMembers(masks?.object(value) ?? value, visit, masks?.text));
    seen.set(value, position);
    return position;
  }

  visit(whole);
  return entries;
}

export function unpack(entries: Packed): unknown {
  const values: unknown[] = [];
  for (const entry of entries) {
    const isScalar = typeof entry !== "object" || entry === null;
    values.push(isScalar ? entry : mapMembers(entry, (position) => values[position as number]));
  }
  return values.at(-1);
}

function mapMembers(
  container: object,
  change: (member: unknown) => unknown,
  rename = (key: string) => key,
): object {
  if (Array.isArray(container)) return container.map(change);
  const defined = Object.entries(container).filter(([, member]) => member !== undefined);
  return Object.fromEntries(defined.map(([key, member]) => [rename(key), change(member)]));
}
