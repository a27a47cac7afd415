// A process with one Worker, served over both IPC and HTTP. Arguments: its name, an artifact folder.

import { once } from "node:events";
import { createServer } from "node:http";
import { createDitto, createWorkerHttpHandler, serveWorkerIpc } from "@codesoul-co/ditto/runtime";
import { config, echo, worker } from "../support/runtime.mjs";
import { fileStore, token } from "./support.mjs";

const [name, directory] = process.argv.slice(2);
const runtime = createDitto({ config, artifacts: directory ? fileStore(directory) : undefined });
const nodes = {
  ...echo,
  "T.SCOPE": async (_, context) => context.execution,
  "T.THROW": async () => {
    throw new Error("secret");
  },
  "T.DIE": async (victim) => (victim === name ? process.kill(process.pid, "SIGKILL") : name),
};
runtime.register(worker(nodes), name);

const receiver = serveWorkerIpc(runtime, process);
const server = createServer(createWorkerHttpHandler(runtime, { token })).listen(0, "127.0.0.1");
await once(server, "listening");

process.on("message", async (message) => {
  if (message !== "shutdown") return;
  await receiver.close();
  await runtime.close();
  process.disconnect();
});
process.on("disconnect", () => server.close());

const [{ address, capabilities }] = runtime.workers();
const url = `http://127.0.0.1:${server.address().port}/ditto/invoke`;
process.send({ address, capabilities, url });
