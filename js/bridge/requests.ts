/** What the core may ask of JavaScript. Each request is one primitive operation, never a rule. */

import { builtin } from "../builtins.js";
import { errorFields, type RaisedFields, raise } from "../errors.js";
import { fitsAsText, sizeOf, stringify, writable } from "../size.js";
import { Cloner, isObject, isPlainObject } from "../values.js";
import { HostKind, Request } from "./generated.js";
import { Pruning } from "./prune.js";
import { type RowsOperands, writeRows, writeUnlikeRows } from "./rows.js";
import { Snapshot } from "./snapshot.js";
import { type Slots, writeContainer, writeHandle, writeString, writeValue } from "./tape.js";
import { unknownCase } from "./unknown.js";
import { ended, runJobsSoon } from "./wake.js";

/** The requests whose answers are written to the tape piece by piece. */
type Reading =
  | Request.Fields
  | Request.Rows
  | Request.UnlikeRows
  | Request.Open
  | Request.Snapshot
  | Request.PartialSnapshot
  | Request.Prune
  | Request.Copy
  | Request.ErrorFields;

type ValueRequest = Exclude<Request, Reading>;

type Properties = Record<string, unknown>;

/** Carries a request out and writes its answer. */
export function answer(request: Request, operands: unknown[], slots: Slots): void {
  const target = operands[0];
  switch (request) {
    case Request.Fields:
      writeFields(target, operands[1] as string[], slots);
      break;
    case Request.Rows:
      writeRows(operands as RowsOperands, slots);
      break;
    case Request.UnlikeRows:
      writeUnlikeRows(operands as RowsOperands, slots);
      break;
    case Request.Open:
      writeOpened(target, operands[1] as number, slots);
      break;
    case Request.Snapshot:
    case Request.PartialSnapshot: {
      const [depth, values, characters] = operands[1] as [number, number, number?];
      const snapshot = new Snapshot(slots, depth, values, characters);
      if (request === Request.Snapshot) snapshot.writeWhole(target);
      else snapshot.write(target);
      break;
    }
    case Request.Prune: {
      const [depth, values, allowsInstances] = operands[1] as [number, number, boolean];
      new Pruning(depth, values, allowsInstances).write(target, slots);
      break;
    }
    case Request.Copy: {
      const [keepsImmutables, asksToJson] = operands[1] as [boolean, boolean];
      const cloner = new Cloner(keepsImmutables, asksToJson);
      const copy = cloner.copy(target, 0);
      writeOpened([copy, cloner.count], 2, slots);
      break;
    }
    case Request.ErrorFields:
      writeOpened(errorFields(target), Number.POSITIVE_INFINITY, slots);
      break;
    default:
      writeValue(perform(request, operands), slots);
  }
}

/** Carries out a request whose answer is a single value. */
export function perform(request: ValueRequest, operands: unknown[]): unknown {
  const target = operands[0];
  const second = operands[1];
  switch (request) {
    case Request.Call:
      return invoke(target, undefined, second, "Callback");
    case Request.CallMethod:
      return invoke((target as Properties)[second as string], target, operands[2], second);
    case Request.Get:
      return hasFields(target) ? target[second as string] : undefined;
    case Request.Ended:
      return ended(target as number, second as AbortSignal | undefined);
    case Request.Soon:
      return runJobsSoon();
    case Request.Environment:
      return { ...process.env };
    case Request.OwnPath:
      return followOwnPath(target, second as string[], operands[2] as string | undefined);
    case Request.Has:
      return isObject(target) && (second as string) in target;
    case Request.HasOwn:
      return isObject(target) && Object.hasOwn(target, second as string);
    case Request.IsPlain:
      return isPlainObject(target);
    case Request.Count:
      return sizeOf(target, "compare")?.values;
    case Request.FitsAsText:
      return fitsAsText(target, second as number);
    case Request.Spread:
      return { ...(target as object), ...(second as object) };
    case Request.Is:
      return Object.is(target, second);
    case Request.DeepEquals:
      return builtin("node:util").isDeepStrictEqual(target, second);
    case Request.Stringify:
      return stringify(target);
    case Request.Length:
      return (target as string).length;
    case Request.ToString:
      return String(Array.isArray(target) ? writable(target) : target);
    case Request.Raise:
      return raise(...(target as RaisedFields));
    case Request.Itself:
      return target;
    default:
      return unknownCase("request", request);
  }
}

function invoke(callback: unknown, self: unknown, values: unknown, name: unknown): unknown {
  if (typeof callback !== "function") throw new TypeError(`${name} is not a function`);
  return Reflect.apply(callback, self, values as unknown[]);
}

const hasFields = (value: unknown): value is Properties =>
  isObject(value) || typeof value === "function";

const ownField = (owner: unknown, key: string): unknown =>
  isObject(owner) && Object.hasOwn(owner, key) ? owner[key] : undefined;

function followOwnPath(root: unknown, path: string[], firstKey: string | undefined): unknown {
  let current = firstKey === undefined ? root : ownField(root, firstKey);
  for (const key of path) current = ownField(current, key);
  return current;
}

function writeFields(target: unknown, keys: string[], slots: Slots): void {
  writeContainer(true, hasFields(target) ? keys.length : 0);
  if (hasFields(target)) for (const key of keys) writeValue(target[key], slots);
}

function writeOpened(target: unknown, maxLength: number, slots: Slots): void {
  if (typeof target === "string") writeString(target);
  else if (!Array.isArray(target)) {
    const keys = Object.keys(target as object);
    writeContainer(false, keys.length);
    for (const key of keys) {
      writeString(key);
      writeValue((target as Properties)[key], slots);
    }
  } else if (target.length > maxLength) writeHandle(target, HostKind.Excess, slots);
  else {
    const { length } = target;
    writeContainer(true, length);
    for (let index = 0; index < length; index++) writeValue(target[index], slots);
  }
}
