/** The way in for what every Node call does. `src/binding/entry.rs` is the other half. */

import { addon } from "./addon.js";
import { type Operands, type Operation, REGISTER_COUNT } from "./generated.js";

/** Both sides pass numbers in these. Whoever is called must read them before doing anything else. */
export const registers = new Float64Array(REGISTER_COUNT);

const enterCore = addon.entry() as () => void;

export const register = (index: number): number => (registers[index] as number) | 0;

export function enter<O extends Operation>(operation: O, ...operands: Operands[O]): number;
export function enter(operation: Operation, first = 0, second = 0, third = 0, fourth = 0): number {
  registers[0] = operation;
  registers[1] = first;
  registers[2] = second;
  registers[3] = third;
  registers[4] = fourth;
  enterCore();
  return register(0);
}
