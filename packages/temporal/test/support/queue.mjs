// Workers in the test's own process, on a server that the tests of a file share.

import { randomUUID } from "node:crypto";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, extendWorker } from "@codesoul-co/ditto";
import { createTemporalClient, createTemporalWorker } from "@codesoul-co/ditto-temporal";
import { NativeConnection } from "@temporalio/worker";
import { bundleWorkflow } from "./sdk.mjs";
import { skipWithoutTemporal, startTemporal } from "./server.mjs";

export const options = { skip: skipWithoutTemporal(), timeout: 600_000 };

/** Gives `openQueue(t, clientOptions?)`, which makes a task queue for one test. */
export function useServer(flags) {
  let server, workflowBundle;
  if (!options.skip) {
    before(async () => {
      [server, workflowBundle] = await Promise.all([startTemporal(flags), bundleWorkflow()]);
    });
    after(() => server.stop());
  }

  return function openQueue(t, clientOptions) {
    const taskQueue = randomUUID();
    const runs = createTemporalClient(server.client, { taskQueue, ...clientOptions });

    /** Starts a worker whose APP Worker has `nodes`. */
    async function serve(definition, nodes, workerOptions) {
      const app = extendWorker("APP", { nodes });
      return serveAgent(await createAgent(definition, { workers: { app } }), workerOptions);
    }

    /** The worker's `stop` is also called when the test ends. */
    async function serveAgent(agent, workerOptions) {
      // The SDK allows one worker for each connection and task queue.
      const connection = await NativeConnection.connect({ address: server.address });
      const worker = await createTemporalWorker(agent, {
        connection,
        workflowBundle,
        taskQueue,
        version: "1",
        stickyQueueScheduleToStartTimeout: "1 s",
        ...workerOptions,
      });
      const running = worker.run().finally(() => Promise.all([agent.close(), connection.close()]));
      async function stop() {
        if (worker.getState() === "RUNNING") worker.shutdown();
        await running;
      }
      t.after(stop);
      return { agent, stop };
    }

    const start = (input, options) => runs.start(randomUUID(), input, options);
    return { ...server, taskQueue, runs, serve, serveAgent, start };
  };
}

/** Waits until Temporal is retrying the run's activity, and gives the reason. */
export async function problemOf(run) {
  for (;;) {
    const { problem } = await run.status();
    if (problem) return problem;
    await sleep(20);
  }
}

/** A promise with its `resolve`, which Node 20 cannot make in one call. */
export function signal() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return Object.assign(promise, { resolve });
}
