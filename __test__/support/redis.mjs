import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { createClient } from "redis";
import { skipWithoutProgram } from "./requirements.mjs";

/** The `skip` option of a test that calls `startRedis`. */
export const skipWithoutRedis = () =>
  skipWithoutProgram("redis-server", "apt install redis-server, or brew install redis");

/**
 * Starts a Redis server that saves nothing, on a free loopback port. `client` is connected to it,
 * `connect` gives further clients, and `stop` closes them all and ends the server.
 */
export async function startRedis() {
  const port = await freePort();
  const stopServer = await spawnRedis(["--port", `${port}`]);
  const url = `redis://127.0.0.1:${port}`;
  const clients = [];
  async function connect() {
    const client = createClient({ url, socket: { reconnectStrategy: false } });
    // Without a listener a lost connection ends the process. Commands still reject.
    client.on("error", () => {});
    clients.push(client);
    return await client.connect();
  }
  async function stop() {
    for (const client of clients) if (client.isOpen) client.destroy();
    await stopServer();
  }
  return { url, port, client: await connect(), connect, stop };
}

/** Starts a server on loopback with further options, and gives the function that kills it. */
export async function spawnRedis(further) {
  const options = ["--bind", "127.0.0.1", "--save", "", "--appendonly", "no", ...further];
  const server = spawn("redis-server", options, { cwd: tmpdir(), stdio: ["ignore", "pipe", 2] });
  const exited = once(server, "exit");
  const kill = () => server.kill("SIGKILL");
  process.on("exit", kill);
  await ready(server);
  return async () => {
    process.off("exit", kill);
    kill();
    await exited;
  };
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

function ready(server) {
  const log = [];
  return new Promise((resolve, reject) => {
    createInterface(server.stdout)
      .on("line", (line) => (/Ready to accept/.test(line) ? resolve() : log.push(line)))
      .on("close", () => reject(new Error(`redis-server did not start:\n${log.join("\n")}`)));
  });
}
