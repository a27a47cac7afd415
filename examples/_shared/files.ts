// Files that a task can read safely, and write again after a crash.

import { createHash, randomUUID } from "node:crypto";
import { constants, link, mkdir, open, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

export const sha256 = (data: string | Uint8Array) =>
  createHash("sha256").update(data).digest("hex");

export const jsonText = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

export const hasCode = (error: unknown, code: string) =>
  error instanceof Error && "code" in error && error.code === code;

/** For a file that a person may have saved. Unlike `toString`, the decoder drops a byte order mark. */
export async function readJson(path: string): Promise<unknown> {
  const text = new TextDecoder().decode(await readFile(path));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${basename(path)} is not JSON: ${(cause as Error).message}`, { cause });
  }
}

/** Refuses a link, a pipe, a directory, and a file of more than `maxBytes`. */
export async function readRegularFile(path: string, maxBytes = Infinity): Promise<Buffer> {
  const refusal = `${basename(path)} is not a regular file`;
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  await using file = await open(path, flags).catch((error) => {
    throw hasCode(error, "ELOOP") ? new Error(refusal) : error;
  });
  const stats = await file.stat();
  if (!stats.isFile()) throw new Error(refusal);
  if (stats.size > maxBytes) throw new Error(`${basename(path)} is over ${maxBytes} bytes`);
  return await file.readFile();
}

/** The file appears whole or not at all. The same data may be written again, and no other. */
export async function writeOnce(path: string, data: string | Uint8Array): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(temporary, data, { flush: true });
    // Unlike a rename, a link never replaces what is there.
    await link(temporary, path);
  } catch (error) {
    // ENOENT: another writer has finished, and has cleared our temporary file away.
    if (!hasCode(error, "EEXIST") && !hasCode(error, "ENOENT")) throw error;
    const same = (await readRegularFile(path)).equals(Buffer.from(data));
    if (!same) throw new Error(`${basename(path)} already exists with other content`);
  } finally {
    await rm(temporary, { force: true });
  }
  await removeLeftovers(path);
}

/** A writer that was killed leaves its temporary file behind. */
async function removeLeftovers(path: string): Promise<void> {
  const leftover = new RegExp(`^${RegExp.escape(basename(path))}\\.[\\da-f-]{36}\\.tmp$`);
  for (const name of await readdir(dirname(path))) {
    if (leftover.test(name)) await rm(join(dirname(path), name), { force: true });
  }
}
