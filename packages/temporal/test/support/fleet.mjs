// Workers in processes of their own.

import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, extendWorker } from "@codesoul-co/ditto";
import { createTemporalWorker } from "@codesoul-co/ditto-temporal";
import { NativeConnection } from "@temporalio/worker";
import { bundleWorkflow } from "./sdk.mjs";

/** Bundles the workflow once, so that no process has to. */
export async function writeBundle(directory) {
  const codePath = join(directory, "workflow.js");
  writeFileSync(codePath, (await bundleWorkflow()).code);
  return { codePath };
}

/**
 * Starts `size` processes of `program`, each of which calls `joinFleet`. One that is killed with
 * SIGKILL is replaced. `onMessage` gets what they send, and `ready` waits for the first ones.
 */
export function startFleet(program, size, settings, onMessage = () => {}) {
  const fleet = { members: [], killed: 0, stop };
  let isStopping = false;

  function hire(place) {
    const member = fork(program, [JSON.stringify(settings)], { execArgv: ["--no-deprecation"] });
    fleet.members[place] = member;
    member.exited = once(member, "exit").then(([code, signal]) => {
      if (isStopping) return;
      if (signal !== "SIGKILL") throw new Error(`A worker ended with ${signal ?? code}`);
      fleet.killed++;
      hire(place);
    });
    member.on("message", (message) => message !== "ready" && onMessage(message));
    return once(member, "message");
  }

  async function stop() {
    isStopping = true;
    for (const member of fleet.members) member.kill("SIGKILL");
    await Promise.all(fleet.members.map(({ exited }) => exited));
  }

  fleet.ready = Promise.all(Array.from({ length: size }, (_, place) => hire(place)));
  return fleet;
}

/** In a process of the fleet: what `startFleet` was given. */
export const fleetSettings = () => JSON.parse(process.argv[2]);

export async function joinFleet(definition, nodes) {
  const { address, worker: workerOptions } = fleetSettings();
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  const agent = await createAgent(definition, { workers: { app: extendWorker("APP", { nodes }) } });
  const connect = async () => {
    const connection = await NativeConnection.connect({ address });
    return createTemporalWorker(agent, { connection, version: "1", ...workerOptions });
  };
  let worker;
  // The server may be restarting.
  while (!worker) worker = await connect().catch(() => sleep(200));
  process.send("ready");
  await worker.run();
}
