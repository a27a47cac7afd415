/** What the id of a call tells of its place under agent nodes. */

/**
 * An agent node adds a step and a tool to its own id, and a Graph that is a tool adds a leaf, which
 * may be an agent node again: `chat:1:research:ask:2:search`.
 */
export interface CallPlace {
  /** The leaves and tools on the way to `leaf`, from the outside in. */
  readonly callers: readonly { readonly leaf: string; readonly tool: string }[];
  readonly leaf: string;
  /** Of an agent node: `1`, `1.model2`, `1.summary`, `tools`, `thread` and so on. */
  readonly step: string | undefined;
  /** The name that the model knows. */
  readonly tool: string | undefined;
}

export function placeOf(nodeId: string): CallPlace {
  const parts = nodeId.split(":");
  const levels = Array.from({ length: Math.ceil(parts.length / 3) }, (_, level) => {
    const [leaf = "", step, tool] = parts.slice(3 * level, 3 * level + 3);
    // The second call of a tool in one step is `refund.2`.
    return { leaf, step, tool: tool?.replace(/\.\d+$/, "") };
  });
  const own = levels.pop() as Omit<CallPlace, "callers">;
  return { ...own, callers: levels.map(({ leaf, tool = "" }) => ({ leaf, tool })) };
}

/** Whether it is a model call that carries an agent node's conversation on. A summary is not. */
export const isReply = ({ step = "", tool }: CallPlace) =>
  tool === undefined && /^\d+(\.(model)?\d+)*$/.test(step);
