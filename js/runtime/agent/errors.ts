import { core, nativeFunction } from "../../bridge/index.js";
import { defineError } from "../../errors.js";
import type { PendingNodeCall } from "../checkpoint.js";
import type { AgentCheckpoint } from "./options.js";

/** What is wrong, and where in the definition. */
export interface AgentDiagnostic {
  readonly code: string;
  /** An RFC 6901 pointer into the definition. */
  readonly path: string;
  readonly message: string;
  readonly graphId?: string;
  readonly nodeId?: string;
  /** Only from `validateAgent` with `all`. */
  readonly hint?: string;
}

const diagnostic = nativeFunction<(code: string, path: string, message: string) => AgentDiagnostic>(
  core.agent.diagnostic,
);

/**
 * An invalid definition, or an expression or `require` that failed during a run. For a `require`,
 * `cause` is the Worker's output.
 */
export class AgentValidationError extends Error {
  override readonly name = "AgentValidationError";
  readonly diagnostic: AgentDiagnostic;

  constructor(path: string, message: string, code = "INVALID_VALUE", options?: ErrorOptions) {
    super(`Agent ${path || "definition"}: ${message}`, options);
    this.diagnostic = diagnostic(code, path, message);
  }
}

/** `onBoundary` asked for a pause. Resume from `checkpoint`, which has been saved. */
export class AgentPausedError extends Error {
  override readonly name = "AgentPausedError";
  readonly code = "AGENT_PAUSED";
  readonly checkpoint: AgentCheckpoint;

  constructor(checkpoint: AgentCheckpoint) {
    super("Agent paused at a saved execution boundary");
    this.checkpoint = checkpoint;
  }
}

/** Calls wait for approval. Resume from `checkpoint`, which has been saved, with `approvals`. */
export class AgentSuspendedError extends Error {
  override readonly name = "AgentSuspendedError";
  readonly code = "AGENT_SUSPENDED";
  readonly checkpoint: AgentCheckpoint;
  readonly nodes: readonly PendingNodeCall[];

  constructor(checkpoint: AgentCheckpoint) {
    const nodes = checkpoint.state.graphCheckpoint?.state.suspended ?? [];
    super(`Agent suspended before: ${nodes.map(({ id }) => id).join(", ")}`);
    this.checkpoint = checkpoint;
    this.nodes = nodes;
  }
}

interface Detail extends ErrorOptions {
  path: string;
  nodeId?: string;
}

defineError("AgentValidationError", AgentValidationError, (message, code, detail: Detail) => {
  const error = new AgentValidationError(detail.path, message, code, detail);
  if (detail.nodeId !== undefined) Object.assign(error.diagnostic, { nodeId: detail.nodeId });
  return error;
});
defineError(
  "AgentPausedError",
  AgentPausedError,
  (_message, _code, saved) => new AgentPausedError(saved),
);
defineError(
  "AgentSuspendedError",
  AgentSuspendedError,
  (_message, _code, saved) => new AgentSuspendedError(saved),
);
