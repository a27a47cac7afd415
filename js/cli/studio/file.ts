/** The one file that the studio edits. No request can name another. */

import { createHash, randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { reasonOf } from "../failure.js";
import type { FileState } from "./protocol.js";

export const MAX_FILE_BYTES = 8 << 20;

export type Contents = Pick<FileState, "revision" | "text" | "unreadable">;

export function readContents(file: string): Contents {
  const digest = (content: Uint8Array | string) =>
    createHash("sha256").update(`${file}\0`).update(content).digest("hex");
  const unreadable = (reason: string) => ({ revision: digest(reason), unreadable: reason });
  let bytes: Buffer;
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return { revision: digest("missing") };
    if (!stats.isFile()) return unreadable("It is not a file.");
    if (stats.size > MAX_FILE_BYTES) {
      return unreadable(`It is larger than ${MAX_FILE_BYTES >> 20} MiB.`);
    }
    bytes = readFileSync(file);
  } catch (error) {
    return unreadable(`It cannot be read: ${reasonOf(error)}.`);
  }
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return { revision: digest(bytes), text };
  } catch {
    return unreadable("It is not UTF-8 text. Save it with the encoding UTF-8.");
  }
}

/** A full disk or a crash leaves the old file whole. A link stays a link, and the mode is kept. */
export function writeContents(file: string, text: string): void {
  const old = statSync(file, { throwIfNoEntry: false });
  if (!old) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return;
  }
  const target = realpathSync(file);
  // Renaming would replace a read-only file too.
  accessSync(target, constants.W_OK);
  const temporary = `${target}.${randomUUID()}.tmp`;
  try {
    writeFileSync(temporary, text, { mode: old.mode, flush: true });
    chmodSync(temporary, old.mode);
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}
