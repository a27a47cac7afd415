/** Keeps a tool that is marked `requiresApproval` from running unasked. */

import {
  type InteractionToolInput,
  type Middleware,
  type NodeApproval,
  type NodeDecision,
  type PendingNodeCall,
  type RegistrableTool,
  stateDigest,
  type ToolCall,
} from "../../index.js";

interface Call {
  readonly node: string;
  readonly input?: unknown;
}

export function toolCallOf({ node, input }: Call): ToolCall | undefined {
  return node === "INTERACTION.ACT.TOOL" ? (input as InteractionToolInput | null)?.call : undefined;
}

/** A tool's refusal is an outcome that a model can be told. Any other fails the run. */
export function denial(pending: PendingNodeCall): NodeApproval {
  const call = toolCallOf(pending);
  const error = { code: "APPROVAL_DENIED", message: "The user did not approve this call" };
  return call ? { output: { callId: call.id, source: call.name, status: "failed", error } } : false;
}

export class Gate {
  readonly #guarded: ReadonlySet<string | undefined>;
  /** For each approved call, a digest of its Node's id and its input. */
  readonly #approved = new Set<string>();

  constructor(tools: readonly RegistrableTool[]) {
    this.#guarded = new Set(tools.filter((tool) => tool.requiresApproval).map(({ name }) => name));
  }

  approve({ id, input }: PendingNodeCall): void {
    this.#approved.add(stateDigest([id, input]));
  }

  readonly beforeNode = (call: Call): NodeDecision | undefined =>
    this.#guarded.has(toolCallOf(call)?.name) ? { suspend: true } : undefined;

  /** A Worker's own calls do not pass `beforeNode`, and a run cannot be saved amid a Node. */
  readonly middleware: Middleware = (call, next) => {
    const name = toolCallOf(call)?.name;
    const digest = () => stateDigest([call.execution?.nodeId ?? null, call.input]);
    if (this.#guarded.has(name) && !this.#approved.has(digest())) {
      throw new Error(`the tool ${name} needs approval, so only a Node of a Graph may call it`);
    }
    return next();
  };
}
