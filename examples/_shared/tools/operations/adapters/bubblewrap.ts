import { realpathSync } from "node:fs";
import { join } from "node:path";
import {
  createLocalSandboxExecutor,
  type SandboxExecutor,
} from "@codesoul-co/ditto/runtime/sandbox";

/**
 * Runs this Node.js as the command `node`, in namespaces of its own. It sees no network, no
 * environment and no other process. Of the host's files it sees only itself and shared libraries,
 * read-only.
 */
export function createBubblewrapExecutor(timeoutMs = 20_000): SandboxExecutor {
  const node = realpathSync(process.execPath);
  const visible = [
    node,
    join(node, "../../lib"),
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/share/nodejs",
  ];
  const isolation = [
    ...["--unshare-all", "--new-session", "--clearenv", "--cap-drop", "ALL"],
    // A timeout or an abort kills bwrap. This takes all that the program started along with it.
    "--die-with-parent",
    ...visible.flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--proc", "/proc", "--remount-ro", "/proc", "--remount-ro", "/", "--chdir", "/"],
  ];
  const env = { PATH: process.env.PATH ?? "" };
  const host = createLocalSandboxExecutor({ commands: ["bwrap"], timeoutMs, env });
  return {
    async run({ command, args }, options) {
      if (command !== "node") throw new Error(`Only node can run here, not ${command}`);
      return await host.run({ command: "bwrap", args: [...isolation, node, ...args] }, options);
    },
  };
}
