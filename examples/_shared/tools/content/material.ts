// Snapshots of the sources. Once they are committed, the files themselves are never read again.

import { isUtf8 } from "node:buffer";
import { basename, join } from "node:path";
import { readRegularFile, sha256 } from "../../files.ts";
import type { Block, Material, Request, Snapshot, Source } from "./contracts.ts";
import { modes } from "./modes.ts";

const maxSourceBytes = 256 * 1024;

export async function readSource(directory: string, source: Source): Promise<Snapshot> {
  const { file } = source;
  if (file !== basename(file)) throw new Error(`${file} is not in the task's directory`);
  const bytes = await readRegularFile(join(directory, file), maxSourceBytes);
  if (!isUtf8(bytes)) throw new Error(`${file} is not UTF-8`);
  return snapshotOf(source, bytes.toString());
}

/** `text` keeps a byte order mark and its line endings, so that it has the hash of the file. */
export function snapshotOf({ id, file, sha256: expected }: Source, text: string): Snapshot {
  if (sha256(text) !== expected) {
    throw new Error(`${file} does not have the hash in the request. New sources need a new task`);
  }
  const blocks = text
    .split("\n")
    .map((line, index) => ({ id: `${id}:${index + 1}`, line: index + 1, text: line.trim() }))
    .filter((block) => block.text);
  if (blocks.length < 2) throw new Error(`${file} needs a title and at least one more line`);
  return { id, file, sha256: expected, text, blocks };
}

/** The snapshots that the request's mode works from. */
export const evidenceFor = ({ mode }: Request, { sources }: Material) =>
  sources.filter(({ id }) => modes[mode].sources.includes(id));

/** The source `draft`, which three of the modes start from. */
export function originalOf({ sources }: Material) {
  const [title, lead, ...rest] = sources.find(({ id }) => id === "draft")?.blocks ?? [];
  if (!title || !lead) throw new Error('There is no source "draft"');
  const paragraphs: Block[] = [lead, ...rest];
  return { title, lead, paragraphs };
}
