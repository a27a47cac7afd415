/** How the command and the server turn a waiting call down. */

import { core, nativeFunction } from "./bridge/index.js";
import type { NodeApproval, PendingNodeCall } from "./runtime/checkpoint.js";

const deniedOutput = nativeFunction<
  (node: string, input: unknown, reason: string | undefined) => unknown
>(core.checkpoint.denial);

/** A tool's refusal is a result that a definition or its model can go on with. Any other fails. */
export function denial({ node, input }: PendingNodeCall, reason?: string): NodeApproval {
  const output = deniedOutput(node, input, reason);
  return output !== undefined && { output };
}
