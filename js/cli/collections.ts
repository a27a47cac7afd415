/** The command's collections: a file for each, in a folder beside the Memory's. */

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type Collection,
  createDocumentSearchTool,
  createHttpEmbeddingProvider,
  embeddingConfigFromEnv,
  openCollection,
  type SqliteMemoryOptions,
} from "../backends/index.js";
import { type RegistrableTool, type RuntimeConfig, Sandbox, type SandboxPolicy } from "../index.js";
import { CommandError, messageOf } from "./failure.js";
import { makeFolderOf } from "./privacy.js";

export const COLLECTION_NAME = /^[a-z0-9][a-z0-9_-]{0,49}$/;
export const EMBEDDING_HINT = "set DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL and _MODEL";

/** A model on a processor may need this long for one batch. */
const EMBEDDING_TIMEOUT_MS = 280_000;

export const toolName = (collection: string) => `search_${collection}`;

export class Collections {
  readonly #memoryFile: string;
  readonly #config: RuntimeConfig;
  readonly #policy: SandboxPolicy;
  readonly #opened = new Map<string, Collection>();

  /** Opens nothing. */
  constructor(memoryFile: string, config: RuntimeConfig, policy = config.sandbox) {
    this.#memoryFile = memoryFile;
    this.#config = config;
    this.#policy = policy;
  }

  get #folder(): string {
    return join(dirname(this.#memoryFile), "collections");
  }

  get embeds(): boolean {
    const { env } = process;
    return !!(
      env.DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL || env.DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL
    );
  }

  /** `tools`, and a search tool for each collection there is, unless one of them has its name. */
  addedTo(tools: readonly RegistrableTool[]): RegistrableTool[] {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    const searches = files
      .map((file) => /^(.*)\.sqlite$/.exec(file)?.[1] ?? "")
      .filter((name) => COLLECTION_NAME.test(name))
      .filter((name) => !tools.some((tool) => tool?.name === toolName(name)))
      .map((name) => {
        const search: Collection["search"] = (...call) => this.open(name).search(...call);
        return createDocumentSearchTool({ search }, { name: toolName(name) });
      });
    return [...tools, ...searches];
  }

  open(name: string): Collection {
    let collection = this.#opened.get(name);
    if (!collection) {
      const [file, options] = [join(this.#folder, `${name}.sqlite`), this.#embedding()];
      for (const path of [this.#memoryFile, file]) makeFolderOf(path);
      collection = openCollection(file, options);
      this.#opened.set(name, collection);
    }
    return collection;
  }

  #embedding(): SqliteMemoryOptions {
    if (!this.embeds) return {};
    const { workspace, retrieval } = this.#config;
    const sandbox = new Sandbox(workspace, this.#policy);
    const { embed, baseUrl, model } = configuredProvider(sandbox);
    // The provider's own refusal does not say which origin to allow.
    sandbox.assert("network", new URL(baseUrl).origin);
    return { embed, embeddingModel: model, embeddingBatchSize: retrieval.embedding?.batchSize };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#opened.values()].map((collection) => collection.close()));
  }
}

function configuredProvider(sandbox: Sandbox) {
  try {
    const endpoint = embeddingConfigFromEnv(process.env);
    const options = { ...endpoint, sandbox, timeoutMs: EMBEDDING_TIMEOUT_MS };
    return { ...endpoint, ...createHttpEmbeddingProvider(options) };
  } catch (error) {
    const message = `the embedding provider is not usable: ${messageOf(error)}`;
    throw new CommandError(message, EMBEDDING_HINT);
  }
}
