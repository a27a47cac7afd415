/** `@codesoul-co/ditto-temporal` */

export { type AgentActivityOptions, createAgentActivities, type HostedAgent } from "./activity.js";
export * from "./client.js";
export * from "./worker.js";
