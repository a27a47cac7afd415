import { fileURLToPath } from "node:url";
import { Worker, type WorkerOptions } from "@temporalio/worker";
import { type AgentActivityOptions, createAgentActivities, type HostedAgent } from "./activity.js";

export interface TemporalWorkerOptions
  extends AgentActivityOptions,
    Omit<WorkerOptions, "activities" | "workflowsPath"> {}

/** The workflow's module, to give to `bundleWorkflowCode` or `Worker.runReplayHistory`. */
export const workflowsPath: string = fileURLToPath(new URL("workflow.js", import.meta.url));

/**
 * Makes a Temporal worker that advances the runs of its task queue with `agent`. Call its `run()`,
 * and close the Agent after that has resolved.
 */
export async function createTemporalWorker(
  agent: HostedAgent,
  options: TemporalWorkerOptions,
): Promise<Worker> {
  const { version, artifacts, onBoundary, beforeNode, ...workerOptions } = options;
  return Worker.create({
    // The SDK's default is to abort at once, which would leave every running call uncertain.
    shutdownGraceTime: "1 minute",
    // A cancellation arrives only with the reply to a heartbeat.
    maxHeartbeatThrottleInterval: "2 seconds",
    ...(!options.workflowBundle && { workflowsPath }),
    ...workerOptions,
    activities: createAgentActivities(agent, options),
  });
}
