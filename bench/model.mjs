import { fork } from "node:child_process";
import { once } from "node:events";

/** Does `work` with the origin of `model-server.mjs`, whose streams have `deltas` deltas. */
export async function withModel(work, deltas = 1) {
  const server = fork(new URL("model-server.mjs", import.meta.url), [deltas], { execArgv: [] });
  try {
    const [origin] = await once(server, "message");
    await work(origin);
  } finally {
    server.kill();
  }
}
