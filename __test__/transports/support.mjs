import { fork } from "node:child_process";
import { once } from "node:events";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const token = "open sesame";
export const target = { workerId: "w", workerType: "TEST", hostId: "h", processId: "p" };
export const inline = (value) => ({ kind: "inline", value });
export const envelope = (value = 1, id = "i") => ({
  id,
  node: "T.ECHO",
  target,
  payload: inline(value),
});
export const result = (value = 1, invocationId = "i") => ({ invocationId, payload: inline(value) });

/** All that a server needs of a Runtime. */
export const echoing = () => ({
  received: [],
  async receive(given) {
    this.received.push(given);
    return { invocationId: given.id, payload: given.payload };
  },
});

const failure = (status) => (code, message) => ({ name: "TransportError", code, status, message });
export const notSent = failure("not_sent");
export const unknown = failure("outcome_unknown");

/** An `ArtifactStore` that several processes can share. */
export const fileStore = (directory) => ({
  async put(value) {
    const uri = crypto.randomUUID();
    await writeFile(join(directory, uri), JSON.stringify(value));
    return { uri };
  },
  get: async ({ uri }) => JSON.parse(await readFile(join(directory, uri), "utf8")),
  delete: ({ uri }) =>
    rm(join(directory, uri)).then(
      () => true,
      () => false,
    ),
});

/** Forks `worker-process.mjs`; gives the child with its Worker's `address`, `capabilities` and `url`. */
export async function forkWorker(t, name, { directory = "", serialization } = {}) {
  const script = fileURLToPath(new URL("worker-process.mjs", import.meta.url));
  const child = fork(script, [name, directory], { serialization, execArgv: [] });
  t.after(() => child.kill("SIGKILL"));
  const [ready] = await once(child, "message");
  return { child, ...ready };
}
