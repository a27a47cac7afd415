// Serves a task's targets on loopback, at the same ports whenever the task runs.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { jsonText, readJson, writeOnce } from "../../../files.ts";
import { createInbox } from "./inbox.ts";
import { createService } from "./service.ts";

export interface Targets {
  readonly origin: string;
  readonly smtp: string;
}

export async function openTargets(directory: string): Promise<Targets & AsyncDisposable> {
  const file = join(directory, "ports.json");
  const known = existsSync(file);
  const ports = (known ? await readJson(file) : {}) as { http?: number; smtp?: number };

  await using opened = new AsyncDisposableStack();
  const listen = async (server: Server, port?: number) => {
    const bound = await bind(server, port);
    opened.use(server);
    return bound;
  };
  const http = await listen(createService(directory), ports.http);
  const smtp = await listen(createInbox(directory), ports.smtp);
  if (!known) await writeOnce(file, jsonText({ http, smtp }));
  return Object.assign(opened.move(), {
    origin: `http://127.0.0.1:${http}`,
    smtp: `smtp://127.0.0.1:${smtp}`,
  });
}

/** A new port lies below those that the system hands out, so that it is likely to stay free. */
async function bind(server: Server, wanted?: number): Promise<number> {
  const port = wanted ?? randomInt(11_000, 32_000);
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    return port;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "EADDRINUSE") throw cause;
    if (wanted === undefined) return await bind(server);
    throw new Error(`This task needs its original port ${port}, which is in use`, { cause });
  }
}
