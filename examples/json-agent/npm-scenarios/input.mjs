// What both hosts demand of a run: its input, and how long it may take.

import { readFile } from "node:fs/promises";

export const RUN_TIMEOUT_MS = 180_000;

/** Unlike `toString`, the decoder drops a byte order mark. */
export const readJson = async (path) => JSON.parse(new TextDecoder().decode(await readFile(path)));

/** Throws unless `value` is safe to use as a file name. */
export function checkId(name, value) {
  if (typeof value !== "string" || !/^[\w-]{1,64}$/.test(value)) {
    throw new Error(`${name} must be 1 to 64 letters, digits, underscores or hyphens`);
  }
}

export async function readInput(path) {
  const input = await readJson(path);
  if (typeof input?.prompt !== "string") throw new Error("prompt must be a string");
  checkId("deliveryId", input.deliveryId);
  return input;
}
