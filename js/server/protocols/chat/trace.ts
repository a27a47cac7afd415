/** What a chat needs to know of a run's journal, gathered from its events. */

import type { RunEvent } from "../../../backends/runs/types.js";
import type { ServerEvent } from "../../follower.js";
import { isObject } from "../fields.js";

export interface ToolUse {
  readonly nodeId: string;
  readonly name: string;
  /** If it is an MCP server's. */
  readonly server?: unknown;
}

/** An agent node's writes to its thread. */
const SAVE = /:save(\.\d+)?$/;

/** A call that waits for the second time does so as `id@2`. */
export const nodeIdOf = (waitingId: string) => waitingId.replace(/@\d+$/, "");

const keyOf = ({ server, name }: Omit<ToolUse, "nodeId">) => JSON.stringify([server, name]);

export class Trace {
  /** The ids of the records that it has added to a thread. */
  readonly saved = new Set<string>();
  /** Both by `nodeId`. */
  readonly #open = new Map<string, ToolUse | undefined>();
  readonly #asking = new Set<string>();
  readonly #ended: ToolUse[] = [];
  readonly #idempotent = new Set<string>();

  constructor(events: readonly RunEvent[] = []) {
    for (const event of events) this.add(event);
  }

  add(event: ServerEvent): void {
    if (!("seq" in event && "nodeId" in event)) return;
    const { nodeId, node } = event;
    const isOfTools = node.startsWith("INTERACTION.ACT.");
    if (event.type === "node.started") {
      const { call, server } = Object(event.input);
      const isUse = isOfTools && isObject(call);
      this.#open.set(nodeId, isUse ? { nodeId, name: String(call.name), server } : undefined);
      return;
    }
    const use = this.#open.get(nodeId);
    this.#open.delete(nodeId);
    if (event.type === "node.suspended") {
      // The Worker refuses a tool that needs approval. What `beforeNode` holds back has not started.
      if (use) this.#asking.add(nodeId);
      else this.#asking.delete(nodeId);
    } else if (use) this.#ended.push(use);
    if (event.type !== "node.finished") return;
    const { operation, tools, capabilities, output } = Object(event.output);
    if (isOfTools && operation === "discover")
      for (const it of listOf(tools ?? capabilities))
        if (it?.idempotent) this.#idempotent.add(keyOf(it));
    if (SAVE.test(nodeId)) for (const it of listOf(output)) this.saved.add(it?.id);
  }

  /** Whether a tool itself asked for approval of that call. No other is a page's to see or answer. */
  asks(waitingId: string): boolean {
    return this.#asking.has(nodeIdOf(waitingId));
  }

  /** A write to a thread may be in it before the journal has its end. */
  get isSaving(): boolean {
    return [...this.#open.keys()].some((nodeId) => SAVE.test(nodeId));
  }

  /** The calls of tools that ran or may have, unless an agent node was told that they are idempotent. */
  get effects(): ToolUse[] {
    const all = [...this.#ended, ...[...this.#open.values()].flatMap((use) => use ?? [])];
    return all.filter((use) => !this.#idempotent.has(keyOf(use)));
  }
}

const listOf = (value: unknown) => (Array.isArray(value) ? value : []);
