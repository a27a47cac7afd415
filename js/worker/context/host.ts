/**
 * Copies, freezes and recognises Contexts for the core, which decides by index and never holds an
 * item itself. `src/workers/context/host.rs` is the other half.
 */

import { core, nativeTask } from "../../bridge/index.js";
import type { Context, ContextItem } from "../../contracts/index.js";
import { deepFreeze, immutables } from "../../values.js";
import type { ContextSelection, ContextSelectPurpose } from "./contracts.js";
import { frozenCopy } from "./frozen-copy.js";
import type { StoredContext } from "./services.js";

/**
 * Three values for each piece: a run of items that are frozen already, as their Context or list,
 * their start and their count; or one item that the core made, and no numbers.
 */
type Pieces = unknown[];

/** The number of a Context, then the position and the number of each item that needs one. */
type Numbers = [context: number, ...items: number[]];

function register(context: Context, numbers: Numbers): void {
  immutables.set(context, numbers[0]);
  for (let at = 1; at < numbers.length; at += 2) {
    immutables.set(context.items[numbers[at] as number] as ContextItem, numbers[at + 1] as number);
  }
}

/** A call as the core hands it over, to get it back when its turn has come. */
type QueuedCall = [
  node: string,
  onlyReads: boolean,
  input: unknown,
  scope: unknown,
  expected: unknown,
  store: unknown,
  options: unknown,
  execution: unknown,
];

const runQueued = nativeTask<(host: object, ...call: QueuedCall) => Promise<unknown>>(
  core.context.runQueued,
);

export const host = {
  frozenCopy,

  number: (value: object): number | undefined => immutables.get(value),

  /** A part of the list. A number stands for the item that has it, and `null` for a non-object. */
  outline(list: readonly unknown[], start: number, count: number, withNumbers: boolean): unknown[] {
    const outline: unknown[] = [];
    for (let at = start, end = Math.min(start + count, list.length); at < end; at++) {
      const item = list[at];
      if (typeof item !== "object" || item === null) outline.push(null);
      else outline.push(withNumbers ? (immutables.get(item) ?? item) : item);
    }
    return outline;
  },

  register,

  /** A Context without `numbers` holds something that can change, and is never recognised. */
  assemble(length: number, pieces: Pieces, numbers: Numbers | undefined): Context {
    const items = new Array<ContextItem>(length);
    let filled = 0;
    for (let piece = 0; piece < pieces.length; piece += 3) {
      const start = pieces[piece + 1] as number | undefined;
      if (start === undefined) {
        items[filled++] = deepFreeze(immutables.reserve(pieces[piece] as ContextItem));
        continue;
      }
      const from = pieces[piece] as Context | ContextItem[];
      const count = pieces[piece + 2] as number;
      const list = Array.isArray(from) ? from : from.items;
      if (count * 16 < list.length) {
        for (let at = start; at < start + count; at++) items[filled++] = list[at] as ContextItem;
      } else {
        // V8 copies a whole frozen array some thirty times as fast as it reads the elements.
        const thawed = [...list];
        for (let at = start; at < start + count; at++) items[filled++] = thawed[at] as ContextItem;
      }
    }
    const context = Object.freeze(immutables.reserve({ items: Object.freeze(items) }));
    if (numbers) register(context, numbers);
    return context;
  },

  selection(purpose: ContextSelectPurpose, context: Context): ContextSelection {
    const selectedItemIds = Object.freeze([...context.items].map((item) => item.id));
    return Object.freeze({ purpose, context, selectedItemIds });
  },

  stored: (version: string, context: Context): StoredContext => Object.freeze({ version, context }),

  /** What a queue runs. It holds its own `parts`, so it outlives the call that queued it. */
  operation: (parts: QueuedCall) => (): Promise<unknown> => runQueued(host, ...parts),

  /** Items from Redis have to end up here anyway, so their text never enters the core. */
  parse: JSON.parse,
};

export type ContextHost = typeof host;
