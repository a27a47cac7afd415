import { core, nativeFunction } from "../../bridge/index.js";
import type { Resolutions } from "../checkpoint.js";
import type { AgentCheckpoint } from "./options.js";

const reconcile = nativeFunction<
  (
    checkpoint: AgentCheckpoint,
    resolutions: Resolutions,
    begun?: readonly string[],
  ) => AgentCheckpoint
>(core.checkpoint.reconcileAgent);

/**
 * Returns a new checkpoint in which uncertain calls have an output, or may run again. A host that
 * knows which calls may have begun lists their ids in `begun`, and the others need no resolution.
 */
export function reconcileAgentCheckpoint(
  checkpoint: AgentCheckpoint,
  resolutions: Resolutions,
  options?: { readonly begun?: readonly string[] },
): AgentCheckpoint {
  return reconcile(checkpoint, resolutions, options?.begun);
}
