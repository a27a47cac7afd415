// The worker's SDK, set up once for a process.

import { workflowsPath } from "@codesoul-co/ditto-temporal";
import { bundleWorkflowCode, DefaultLogger, Runtime } from "@temporalio/worker";

/** Attempts fail on purpose here, so the SDK's warnings are shown only with TEMPORAL_LOG=WARN. */
const logger = process.env.TEMPORAL_LOG
  ? new DefaultLogger(process.env.TEMPORAL_LOG)
  : new DefaultLogger("ERROR", () => {});
// Forwarding the native logs to `logger` would keep a process alive that starts no worker.
const logging = { console: {}, filter: process.env.TEMPORAL_LOG ?? "OFF" };
Runtime.install({ logger, telemetryOptions: { logging } });

export const bundleWorkflow = () => bundleWorkflowCode({ workflowsPath, logger });
