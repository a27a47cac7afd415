/** Node's file calls, as the `FileSystem` port of `src/sandbox/files.rs`. */

import { builtin } from "../../builtins.js";

const fs = () => builtin("node:fs/promises");

export const fileSystem = {
  resolve: (base: string, path: string) => builtin("node:path").resolve(base, path),
  realPath: (path: string) => fs().realpath(path),
  findEntry: (path: string) => fs().lstat(path),
  size: async (file: string) => (await fs().lstat(file)).size,
  isBytes: (content: unknown) => ArrayBuffer.isView(content),

  read(file: string, signal?: AbortSignal) {
    const { O_RDONLY, O_NOFOLLOW } = fs().constants;
    return fs().readFile(file, { encoding: "utf8", flag: O_RDONLY | O_NOFOLLOW, signal });
  },

  write(file: string, content: string | Uint8Array) {
    const { O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW } = fs().constants;
    const flag = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
    return fs().writeFile(file, content, { flag });
  },
};
