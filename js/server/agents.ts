import type { RunAgent } from "../backends/runs/types.js";
import { type Threads, threadsOf } from "../index.js";
import { NO_THREADS } from "../internal/index.js";
import type { User } from "./context.js";
import { HttpError, invalid } from "./errors.js";

/** The Agents that are served, by the ids of their definitions. */
export class Agents {
  readonly #byId = new Map<string, RunAgent>();

  constructor(agents: readonly RunAgent[]) {
    if (!Array.isArray(agents) || !agents.every((it) => it?.compiled && it.runtime))
      throw new TypeError("agents must be an array of what createAgent resolves to");
    for (const agent of agents) {
      const { id } = agent.compiled.definition;
      if (this.has(id)) throw new TypeError(`Two Agents have the id ${id}`);
      this.set(agent);
    }
  }

  list(): RunAgent[] {
    return [...this.#byId.values()];
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** The only Agent needs no id. */
  get(id: string | undefined): RunAgent {
    const agent = id === undefined ? this.list()[0] : this.#byId.get(id);
    if (agent && (id !== undefined || this.#byId.size === 1)) return agent;
    const served = [...this.#byId.keys()].join(", ") || "none";
    if (agent) throw invalid(`Name an agent, one of: ${served}`);
    throw new HttpError(404, "AGENT_NOT_FOUND", `There is no such Agent. Served are: ${served}`);
  }

  /** In the Memory of that Agent, or of the first that has one. */
  threads(user: User, agentId?: string): Threads {
    const candidates = agentId === undefined ? this.list() : [this.get(agentId)];
    const agent = candidates.find(hasMemory);
    return agent ? threadsOf(agent.runtime, { user }) : NO_THREADS;
  }

  set(agent: RunAgent): void {
    this.#byId.set(agent.compiled.definition.id, agent);
  }

  delete(id: string): void {
    this.#byId.delete(id);
  }
}

function hasMemory({ runtime }: RunAgent): boolean {
  const nodes = runtime.workers().flatMap(({ capabilities }) => capabilities);
  return nodes.some((node) => node.startsWith("MEMORY."));
}
