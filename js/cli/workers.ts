/** The Workers that a definition gets without any host code. */

import { AsyncLocalStorage } from "node:async_hooks";
import { openSqliteMemory, type SqliteMemory } from "../backends/index.js";
import {
  type AgentDefinition,
  type ContextStateStore,
  type CreateAgentOptions,
  createContextOperationQueue,
  createContextWorker,
  createInferWorker,
  createInMemoryContextStore,
  createInteractionWorker,
  createMemoryWorker,
  type InteractionOutputInput,
  type RegistrableTool,
  type RuntimeConfig,
  type WorkerDefinition,
} from "../index.js";
import { McpServers } from "../mcp/index.js";
import { Collections } from "./collections.js";
import type { Offer } from "./definition.js";
import { definitionOf, type Host } from "./host.js";
import { isPostgres, postgresMemory } from "./postgres.js";
import { makeFolderOf } from "./privacy.js";
import { memoryPath } from "./store.js";

export class Workers {
  readonly mcp = new McpServers();
  readonly contexts: ContextStateStore;
  readonly collections: Collections;
  /** Those of the default INTERACTION Worker. */
  readonly tools: readonly RegistrableTool[];
  /** Told of each call of `INTERACTION.OUTPUT`. */
  onDelivery: (delivery: InteractionOutputInput) => void = () => {};
  readonly #defaults: Readonly<Record<string, WorkerDefinition>>;
  readonly #hosts: CreateAgentOptions["workers"];
  readonly #supplies: Offer["supplies"];
  readonly #newContexts: () => ContextStateStore;
  readonly #ownContexts = new AsyncLocalStorage<ContextStateStore>();
  #memory: SqliteMemory | undefined;

  /** Opens nothing. The Memory's file is made when a Node first uses it. */
  constructor(config: RuntimeConfig, host: Host, memoryFile: string) {
    // The scopes are one run's, and it may need any of them however long it takes.
    const lasting = { ttlMs: 2 ** 31 - 1, maxEntries: Number.MAX_SAFE_INTEGER };
    this.#newContexts = () =>
      createInMemoryContextStore({ ...lasting, ...config.context.localCache });
    const shared = this.#newContexts();
    const current = () => this.#ownContexts.getStore() ?? shared;
    this.contexts = {
      get: (...values) => current().get(...values),
      compareAndSet: (...values) => current().compareAndSet(...values),
    };
    const operationQueue = createContextOperationQueue(config.context.queue);
    const store = new Proxy({} as SqliteMemory["store"], {
      get: (_, method) => Reflect.get(this.#openMemory(memoryFile).store, method),
    });
    const deliver = async (delivery: InteractionOutputInput) => {
      this.onDelivery(delivery);
      return { deliveryId: delivery.deliveryId, status: "accepted" } as const;
    };
    // Collections are files wherever the Memory is.
    const beside = isPostgres(memoryFile) ? memoryPath({}) : memoryFile;
    this.collections = new Collections(beside, host.config ?? config, host.sandbox);
    this.#hosts = host.workers ?? {};
    const tools = this.collections.addedTo(host.tools ?? []);
    this.tools = tools;
    this.#supplies = suppliesOf(host.config ?? config, host, tools);
    this.#defaults = {
      context: createContextWorker({ services: { stateStore: this.contexts, operationQueue } }),
      infer: createInferWorker(),
      memory: createMemoryWorker({ store }),
      interaction: createInteractionWorker({
        tools,
        mcp: this.mcp,
        output: { deliver },
      }),
    };
  }

  #openMemory(file: string): SqliteMemory {
    if (!this.#memory && isPostgres(file)) this.#memory = postgresMemory(file);
    if (!this.#memory) makeFolderOf(file);
    this.#memory ??= openSqliteMemory(file);
    return this.#memory;
  }

  /** Gives one of many runs scopes that no other sees, and that go when it ends. */
  withOwnContexts<T>(run: () => T): T {
    return this.#ownContexts.run(this.#newContexts(), run);
  }

  /** `servers` are those of the MCP file. */
  offer(isComplete: boolean, servers: readonly string[] = []): Offer {
    const unlisted = this.#unlisted();
    const workers = Object.entries(this.#all()).map(([key, worker]) => ({
      key,
      nodeTypes: definitionOf(worker).capabilities,
      needsListing: !Object.hasOwn(unlisted, key),
    }));
    const hasBuiltInMemory = !Object.values(this.#hosts).some((worker) =>
      definitionOf(worker).capabilities.some((node) => node.startsWith("MEMORY.")),
    );
    const supplies = { ...this.#supplies, ...(this.#supplies.tools && { servers }) };
    return { workers, isComplete, hasBuiltInMemory, supplies };
  }

  for(definition: AgentDefinition): CreateAgentOptions["workers"] {
    return definition.deployment?.workers ? this.#all() : this.#unlisted();
  }

  /** Those that keep a run's threads, unless its definition chooses among them. */
  ofMemory(): WorkerDefinition[] {
    return Object.values(this.#unlisted())
      .map(definitionOf)
      .filter(({ capabilities }) => capabilities.some((node) => node.startsWith("MEMORY.")));
  }

  #all(): CreateAgentOptions["workers"] {
    return { ...this.#defaults, ...this.#hosts };
  }

  /** Unless the definition chooses, a default would take turns with a host's Worker of its kind. */
  #unlisted(): CreateAgentOptions["workers"] {
    const served = Object.values(this.#hosts).flatMap((it) => definitionOf(it).capabilities);
    const needed = Object.entries(this.#defaults).filter(
      ([, { capabilities }]) => !capabilities.some((node) => served.includes(node)),
    );
    return { ...Object.fromEntries(needed), ...this.#hosts };
  }

  async close(): Promise<void> {
    await this.#memory?.close();
    await this.collections.close();
  }
}

/** What the default Workers have for agent nodes, as far as a host has not taken their place. */
function suppliesOf(
  config: RuntimeConfig,
  host: Host,
  tools: readonly RegistrableTool[],
): Offer["supplies"] {
  if (host.serviceProfiles) return {};
  const served = Object.values(host.workers ?? {}).flatMap((it) => definitionOf(it).capabilities);
  const isOurs = (start: string) => !served.some((node) => node.startsWith(start));
  return {
    ...(isOurs("INTERACTION.ACT.") && {
      tools: tools.map((tool) => tool.name),
      policy: host.sandbox ?? config.sandbox,
    }),
    ...(isOurs("INFER.REASONING.") && {
      lacksProvider: !host.providers && Object.keys(config.providers).length === 0,
      lacksModel: !config.model,
    }),
  };
}
