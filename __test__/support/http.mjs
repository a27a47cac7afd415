import { once } from "node:events";
import { createServer } from "node:http";

/** Serves `listener` on a free loopback port until the test ends; gives the origin. */
export async function listen(t, listener, options = {}) {
  const server = createServer(options, listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
