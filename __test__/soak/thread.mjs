// A few runs in a worker thread, until it is terminated.

import { parentPort, workerData } from "node:worker_threads";
import { startWorkload } from "./workload.mjs";

await startWorkload(workerData, (...ending) => parentPort.postMessage(ending));
