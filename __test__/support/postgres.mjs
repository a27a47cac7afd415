// A real Postgres server on loopback, and a real pooler in front of it. Both come from PATH.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { freePort } from "./redis.mjs";

export const PASSWORD = "pw-7f3a9c";
const urlAt = (port) => `postgres://ditto:${PASSWORD}@127.0.0.1:${port}/postgres`;

/**
 * `settings` are the server's own. `crash` ends it as a power cut would, but for the system's cache,
 * and `start` then has it recover.
 */
export async function startPostgres(settings = {}) {
  const place = privatePlace({ password: PASSWORD });
  const user = ["--username=ditto", "--auth=scram-sha-256", "--pwfile=password"];
  const locale = ["--no-locale", "--encoding=UTF8"];
  execFileSync("initdb", ["-D", "data", "--no-sync", ...user, ...locale], place);
  const port = await freePort();
  const all = { listen_addresses: "127.0.0.1", port, unix_socket_directories: "", ...settings };
  const values = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let end;
  const start = async () => {
    end = await serve("postgres", ["-D", "data", ...values], place, /ready to accept/, "SIGQUIT");
  };
  await start();
  return {
    url: urlAt(port),
    port,
    start,
    crash: () => end(),
    stop: () => end().then(place.remove),
  };
}

/** PgBouncer in transaction mode. It wipes a connection after each transaction, so nothing lasts. */
export async function startPooler(server) {
  const port = await freePort();
  const settings = `[databases]
* = host=127.0.0.1 port=${server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 4
max_client_conn = 500
server_reset_query_always = 1
server_login_retry = 0.2
log_connections = 0
log_disconnections = 0
`;
  const place = privatePlace({ users: `"ditto" "${PASSWORD}"\n`, settings });
  const end = await serve("pgbouncer", ["settings"], place, /process up/, "SIGKILL");
  return { url: urlAt(port), stop: () => end().then(place.remove) };
}

/** The options for spawning in a new folder with `files`. Neither program will run as root. */
function privatePlace(files) {
  const cwd = mkdtempSync(join(tmpdir(), "ditto-postgres-"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const remove = () => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
  if (process.getuid?.() !== 0) return { cwd, remove };
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  for (const name of [".", ...Object.keys(files)]) chownSync(join(cwd, name), uid, gid);
  return { cwd, remove, uid, gid };
}

/** Gives the function that ends the program with `signal`, once that has logged `ready`. */
async function serve(program, values, place, ready, signal) {
  const child = spawn(program, values, { ...place, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const kill = () => child.kill(signal);
  process.on("exit", kill);
  await new Promise((resolve, reject) => {
    let log = [];
    exited.catch(reject);
    createInterface(child.stderr)
      .on("line", (line) => {
        log?.push(line);
        if (ready.test(line)) log = resolve();
      })
      .on("close", () => reject(new Error(`${program} did not start:\n${log?.join("\n")}`)));
  });
  return async () => {
    process.off("exit", kill);
    kill();
    await exited;
  };
}
