// Resumes the run `r` of STORE, or without one serves the shop's Workers over IPC and HTTP.
//
//   node shop-process.mjs DIRECTORY FATAL_EFFECT [STORE]

import { once } from "node:events";
import { createServer } from "node:http";
import { createWorkerHttpHandler, serveWorkerIpc } from "@codesoul-co/ditto";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { token } from "../transports/support.mjs";
import { openShop } from "./shop.mjs";

const [directory, fatal, path] = process.argv.slice(2);
const shop = openShop(directory, fatal);

if (path) {
  await openRunStore(path).resume(shop, "r");
} else {
  serveWorkerIpc(shop.runtime, process);
  const server = createServer(createWorkerHttpHandler(shop.runtime, { token }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.on("disconnect", () => process.exit());
  const url = `http://127.0.0.1:${server.address().port}/ditto/invoke`;
  process.send({ workers: shop.runtime.workers(), url });
}
