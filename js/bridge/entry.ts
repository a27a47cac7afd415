/** The way in for what every Node call does. `src/binding/entry.rs` is the other half. */

import { addon } from "./addon.js";

export const enum Operation {
  /** These four take a scope, a task, what to call or which wait has ended, and a tape offset. */
  CallExport,
  CallFunction,
  Fulfil,
  Fail,
  /** Takes a scope. */
  Release,
  /** Takes a router, a Node type, and the Worker that the call is pinned to. */
  TakeSlot,
  /** Takes a router and a Worker. */
  ReleaseSlot,
  /** Takes a schedule. */
  NextTask,
  /** Takes a schedule, a task, and 1 if that succeeded. */
  FinishTask,
  /** Takes nothing. Does what the core has put off. */
  CatchUp,
}

/** Both sides pass numbers in these. Whoever is called must read them before doing anything else. */
export const registers = new Float64Array(5);

const enterCore = addon.entry();

export const register = (index: number): number => (registers[index] as number) | 0;

export function enter(
  operation: Operation,
  first: number,
  second = 0,
  third = 0,
  fourth = 0,
): number {
  registers[0] = operation;
  registers[1] = first;
  registers[2] = second;
  registers[3] = third;
  registers[4] = fourth;
  enterCore();
  return register(0);
}
