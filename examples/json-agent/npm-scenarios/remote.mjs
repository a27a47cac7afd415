// Runs the same Agent across two processes: `serve` owns the Workers, and `run` the Graph.

import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import {
  compileAgent,
  createDitto,
  createHttpTransport,
  createWorkerHttpHandler,
} from "@codesoul-co/ditto/runtime";
import { RUN_TIMEOUT_MS, readInput, readJson } from "./input.mjs";

const {
  DITTO_TRANSPORT_HTTP_WORKER_TOKEN: token,
  DITTO_EXAMPLE_WORKER_BIND: bind = "127.0.0.1",
  DITTO_EXAMPLE_WORKER_PORT: port = "8080",
  DITTO_EXAMPLE_WORKER_URL: publicUrl,
} = process.env;

async function serve(directory, deploymentPath) {
  // Imported here, so that a controller needs neither the drivers nor the retrieval package.
  const { openScenarioResources } = await import("./host.ts");
  const { config, workers, serviceProfiles, close } = await openScenarioResources(directory);
  const runtime = createDitto({ config, hostId: "worker-host" });
  const server = createServer(createWorkerHttpHandler(runtime, { token }));
  try {
    for (const [id, worker] of Object.entries(workers)) {
      const services = id === "interaction" ? serviceProfiles["count-only"] : runtime.services;
      runtime.register(worker, { id, services });
    }
    await once(server.listen(Number(port), bind), "listening");
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    const deployment = {
      url: publicUrl ?? `http://127.0.0.1:${server.address().port}/ditto/invoke`,
      model: config.model,
      workers: runtime.workers().map(({ address, capabilities }) => ({ address, capabilities })),
    };
    await writeFile(deploymentPath, JSON.stringify(deployment, null, 2));
    console.log(`Serving ${deployment.workers.length} Workers at ${deployment.url}`);
    await stopped;
    console.log("Stopping");
  } finally {
    // Calls in progress are answered before anything that they need is closed.
    await new Promise((closed) => server.close(closed));
    await runtime.close();
    await close();
  }
}

async function run(definitionPath, inputPath, deploymentPath) {
  const agent = compileAgent(await readJson(definitionPath));
  const input = await readInput(inputPath);
  const { url, model, workers } = await readJson(deploymentPath);
  const transport = createHttpTransport({ id: "http", url, token, timeoutMs: RUN_TIMEOUT_MS });
  const runtime = createDitto({ hostId: "controller", transports: [transport] });
  try {
    for (const worker of workers) runtime.registerRemote({ ...worker, transportId: transport.id });
    const signal = AbortSignal.timeout(RUN_TIMEOUT_MS);
    console.log(JSON.stringify(await agent.run(runtime, { ...input, model }, { signal })));
  } finally {
    await runtime.close();
  }
}

const [mode, ...paths] = process.argv.slice(2);
if (!token)
  throw new Error("Set DITTO_TRANSPORT_HTTP_WORKER_TOKEN, to the same secret on both ends");
if (mode === "serve" && paths.length === 2) await serve(...paths);
else if (mode === "run" && paths.length === 3) await run(...paths);
else {
  throw new Error(`Usage:
  remote.mjs serve <task directory> <deployment.json>
  remote.mjs run <agent.json> <input.json> <deployment.json>`);
}
