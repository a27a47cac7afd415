/** Reads a folder for `src/documents/folder.rs`. What cannot be read is a `problem`, not a failure. */

import type { Dirent } from "node:fs";
import { builtin } from "../builtins.js";

/** `place` is the way from the collection's file to the folder, so both can be moved together. */
export async function openFolder(folder: string, collectionFile: string) {
  const { readdir, readFile, realpath, stat } = builtin("node:fs/promises");
  const { dirname, join, relative, resolve, sep } = builtin("node:path");
  const real = (path: string) => realpath(path).catch(() => resolve(path));
  const [root, home] = await Promise.all([real(folder), real(dirname(collectionFile))]);
  return {
    place: relative(home, root).replaceAll(sep, "/") || ".",
    list: (path: string) =>
      readdir(join(root, path), { withFileTypes: true }).then(
        (entries) => ({ entries: entries.map((it) => ({ name: it.name, kind: kindOf(it) })) }),
        problemOf,
      ),
    async read(path: string, maxBytes: number) {
      try {
        const file = join(root, path);
        if ((await stat(file)).size > maxBytes) {
          return { problem: `is larger than ${maxBytes >> 20} MiB` };
        }
        return { text: new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file)) };
      } catch (error) {
        return problemOf(error as NodeJS.ErrnoException);
      }
    },
  };
}

function kindOf(entry: Dirent): "folder" | "file" | "other" {
  return entry.isDirectory() ? "folder" : entry.isFile() ? "file" : "other";
}

function problemOf({ code, errno = 0, message }: NodeJS.ErrnoException): { problem: string } {
  if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") {
    return { problem: "is not UTF-8 text; save it with the encoding UTF-8" };
  }
  const reason = builtin("node:util").getSystemErrorMap().get(errno)?.[1] ?? message;
  return { problem: `cannot be read: ${reason}` };
}
