/** How to turn a waiting call down. */

import type { NodeApproval, PendingNodeCall } from "../../index.js";
import { core, nativeFunction } from "../../internal/index.js";

const deniedOutput = nativeFunction<(node: string, input: unknown) => unknown>(
  core.checkpoint.denial,
);

/** A tool's refusal is an outcome that a model can be told. Any other fails the run. */
export function denial({ node, input }: PendingNodeCall): NodeApproval {
  const output = deniedOutput(node, input);
  return output !== undefined && { output };
}
