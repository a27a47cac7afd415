// A real Temporal server on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client, Connection } from "@temporalio/client";
import { freePort } from "../../../../__test__/support/redis.mjs";
import { skipWithoutProgram } from "../../../../__test__/support/requirements.mjs";

export const skipWithoutTemporal = () =>
  skipWithoutProgram("temporal", "brew install temporal, or conda-forge's temporalio-cli");

/** `flags` go to `temporal server start-dev`. `restart` kills the server and starts it again. */
export async function startTemporal(flags = []) {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  let kill = await spawnServer(port, flags);
  const connection = await Connection.connect({ address });
  return {
    address,
    client: new Client({ connection }),
    async restart() {
      await kill();
      kill = await spawnServer(port, flags);
    },
    async stop() {
      await connection.close();
      await kill();
    },
  };
}

/** The server gives up if its services start slowly, as on a busy machine, so it has several tries. */
async function spawnServer(port, flags, triesLeft = 5) {
  const options = ["--ip", "127.0.0.1", "--port", `${port}`, "--headless", "--log-level", "never"];
  const server = spawn("temporal", ["server", "start-dev", ...options, ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(server, "exit");
  const hasStarted = await new Promise((resolve) => {
    createInterface(server.stdout)
      .on("line", (line) => line.includes(`:${port}`) && resolve(true))
      .on("close", () => resolve(false));
  });
  if (!hasStarted) {
    if (triesLeft === 1) throw new Error("The Temporal server did not start");
    return spawnServer(port, flags, triesLeft - 1);
  }
  return async () => {
    server.kill("SIGKILL");
    await exited;
  };
}
