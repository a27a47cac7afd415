/**
 * The buffer on which values cross to and from the core. `src/binding/tape.rs` describes the format.
 *
 * The tape is a stack. A getter that runs while a value is being written may call the core again:
 * that crossing starts at the current position and leaves the position as it found it.
 */

import { setOwn } from "../values.js";
import { addon } from "./addon.js";
import { ATOM_COUNT, HostKind, Tag, UNREAD } from "./generated.js";
import { unknownCase } from "./unknown.js";

/** What the tape needs of the scope that a frame belongs to. */
export interface Slots {
  hold(value: unknown): number;
  held(slot: number): unknown;
  forget(slot: number): void;
  wrap(target: number, isAsync: boolean): unknown;
}

/** The core sets the word `UNREAD` when it writes a message, and we clear it once that is read. */
const FIRST_POSITION = UNREAD + 1;
const INITIAL_WORDS = 1 << 14;
/** A tape that grew past this (16 MiB) is given back when the outermost crossing ends. */
const KEPT_WORDS = 1 << 22;
/** A longer string crosses as a handle, and is converted only if a rule reads it. */
const EAGER_STRING_LENGTH = 128;
/** Up to this length, a loop is quicker than a call to `Buffer`. */
const LOOPED_STRING_LENGTH = 40;

const atoms: unknown[] = new Array(ATOM_COUNT).fill("");
const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

const viewsOf = (words: Int32Array<ArrayBuffer>) => ({
  words,
  units: new Uint16Array(words.buffer),
  bytes: Buffer.from(words.buffer),
  capacity: words.length,
});

/** V8 tracks the types of fields, but checks those of a module's variables at each use. */
const tape = { ...viewsOf(new Int32Array(INITIAL_WORDS)), position: FIRST_POSITION };

export const initialBuffer = (): ArrayBuffer => tape.words.buffer;

export const tell = (): number => tape.position;

export function seek(offset: number): void {
  tape.position = offset;
}

/** Ends the crossing that began at `offset`. */
export function rewind(offset: number): void {
  tape.position = offset;
  if (tape.capacity > KEPT_WORDS && offset === FIRST_POSITION) resize(INITIAL_WORDS);
}

export function growTo(length: number): void {
  resize(Math.max(length, tape.capacity * 2));
}

function resize(length: number): void {
  const resized = new Int32Array(length);
  resized.set(tape.words.subarray(0, length));
  const views = viewsOf(resized);
  addon.attach(resized.buffer);
  Object.assign(tape, views);
}

export function writeWord(word: number): void {
  if (tape.position === tape.capacity) growTo(tape.position + 1);
  tape.words[tape.position++] = word;
}

/** Writes a primitive, or a handle to anything else. Most fields that a rule asks for are absent. */
export function writeValue(value: unknown, slots: Slots): void {
  if (value === undefined) writeWord(Tag.Undefined);
  else writeDefined(value, slots);
}

function writeDefined(value: unknown, slots: Slots): void {
  if (typeof value === "string") {
    if (value.length <= EAGER_STRING_LENGTH) writeString(value);
    else writeHandle(value, HostKind.String, slots);
  } else if (typeof value === "number") writeNumber(value);
  else if (value === null) writeWord(Tag.Null);
  else if (typeof value === "boolean") writeWord(value ? Tag.True : Tag.False);
  else writeHandle(value, kindOf(value), slots);
}

function kindOf(value: unknown): HostKind {
  if (typeof value === "function") return HostKind.Function;
  if (typeof value !== "object") return HostKind.OtherPrimitive;
  return Array.isArray(value) ? HostKind.Array : HostKind.Object;
}

/** `writeValue` for what was found to be neither an array nor a plain object. */
export function writeLeaf(value: unknown, slots: Slots): void {
  if (typeof value === "object" && value !== null) writeHandle(value, HostKind.Instance, slots);
  else writeValue(value, slots);
}

export function writeHandle(value: unknown, kind: HostKind, slots: Slots): void {
  writeWord((kind << 4) | Tag.Handle);
  writeWord(slots.hold(value));
}

function writeNumber(value: number): void {
  if ((value << 4) >> 4 === value && (value !== 0 || 1 / value > 0)) {
    writeWord((value << 4) | Tag.Integer);
    return;
  }
  double[0] = value;
  writeWord(Tag.Double);
  writeWord(doubleWords[0] as number);
  writeWord(doubleWords[1] as number);
}

export function writeString(text: string): void {
  const { length } = text;
  const end = tape.position + 2 + ((length + 1) >> 1);
  if (end > tape.capacity) growTo(end);
  tape.words[tape.position] = Tag.Utf16;
  tape.words[tape.position + 1] = length;
  const start = (tape.position + 2) * 2;
  if (length > LOOPED_STRING_LENGTH) tape.bytes.write(text, start * 2, "utf16le");
  else
    for (let index = 0; index < length; index++) tape.units[start + index] = text.charCodeAt(index);
  tape.position = end;
}

/** Begins an array or object, and returns its place for `correctCount`. */
export function writeContainer(isArray: boolean, count: number): number {
  writeWord((count << 4) | (isArray ? Tag.Array : Tag.Object));
  return tape.position - 1;
}

export function correctCount(place: number, count: number): void {
  tape.words[place] = (count << 4) | (at(place) & 15);
}

const at = (place: number): number => tape.words[place] as number;

/** What the core wants done, and then told of under this number. */
export interface Wait {
  readonly number: number;
  readonly request: number;
  readonly operands: unknown[];
  next: Wait | undefined;
}

/**
 * Begins to read the message at `offset`, which `readRest` ends. Neither runs host code, so nothing
 * can overwrite the message meanwhile.
 */
export function readWaits(offset: number, slots: Slots): Wait | undefined {
  tape.position = offset;
  let first: Wait | undefined;
  let last: Wait | undefined;
  for (let number = at(tape.position++); number !== 0; number = at(tape.position++)) {
    const request = at(tape.position++);
    const operands = readValue(slots) as unknown[];
    const wait = { number: number >>> 0, request, operands, next: undefined };
    if (last) last.next = wait;
    else first = wait;
    last = wait;
  }
  return first;
}

export function readRest(slots: Slots): unknown {
  const value = readValue(slots);
  for (let forgotten = at(tape.position++); forgotten > 0; forgotten--)
    slots.forget(at(tape.position++));
  tape.words[UNREAD] = 0;
  return value;
}

function readValue(slots: Slots): unknown {
  const word = at(tape.position++);
  const payload = word >> 4;
  const tag = (word & 15) as Tag;
  switch (tag) {
    case Tag.Undefined:
      return undefined;
    case Tag.Null:
      return null;
    case Tag.False:
      return false;
    case Tag.True:
      return true;
    case Tag.Integer:
      return payload;
    case Tag.Double:
      doubleWords[0] = at(tape.position++);
      doubleWords[1] = at(tape.position++);
      return double[0];
    case Tag.Utf16:
      return readString("utf16le", at(tape.position++) * 2);
    case Tag.Ascii:
      return readString("latin1", at(tape.position++));
    case Tag.Atom:
      return atoms[payload];
    case Tag.NewAtom:
      atoms[payload] = readValue(slots);
      return atoms[payload];
    case Tag.Array:
      return readArray(payload, slots);
    case Tag.Object:
      return readObject(payload, slots);
    case Tag.Handle:
      return slots.held(at(tape.position++));
    case Tag.Function:
      return slots.wrap(at(tape.position++), payload === 1);
    default:
      return unknownCase("tag", tag);
  }
}

function readString(encoding: BufferEncoding, byteLength: number): string {
  const start = tape.position * 4;
  tape.position += (byteLength + 3) >> 2;
  return tape.bytes.toString(encoding, start, start + byteLength);
}

function readArray(count: number, slots: Slots): unknown[] {
  const items = new Array<unknown>(count);
  for (let index = 0; index < count; index++) items[index] = readValue(slots);
  return items;
}

function readObject(count: number, slots: Slots): object {
  const object: Record<string, unknown> = {};
  for (let index = 0; index < count; index++) {
    setOwn(object, readValue(slots) as string, readValue(slots));
  }
  return object;
}
