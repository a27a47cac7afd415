/** Embedding through an OpenAI-compatible `/embeddings` endpoint. */

import { Deadline } from "../abort/deadline.js";
import { collect, realBodyOf } from "../body.js";
import { core, nativeFunction, nativeTask } from "../bridge/index.js";
import type { Sandbox } from "../runtime/sandbox/index.js";

export interface HttpEmbeddingOptions {
  /** An HTTP or HTTPS URL without credentials, query or fragment. `/embeddings` is appended. */
  baseUrl: string;
  model: string;
  apiKey?: string;
  /** Must grant `network` for the origin of `baseUrl`. It is asked on every call. */
  sandbox: Pick<Sandbox, "assert">;
  /** For the whole exchange, the body included. Defaults to 30,000. */
  timeoutMs?: number;
  /** Defaults to `globalThis.fetch` as it is at each call. */
  fetch?: typeof fetch;
}

interface Endpoint {
  readonly url: string;
  readonly origin: string;
  readonly timeoutMs: number;
}

type Embed = (
  input: { contents: readonly unknown[]; purpose: "query" | "document" },
  context?: { signal?: AbortSignal; defaults?: object },
) => Promise<readonly (readonly number[])[]>;

const configFromEnv = nativeFunction<typeof embeddingConfigFromEnv>(core.retrieval.httpConfig);
const checkedEndpoint = nativeFunction<(options: HttpEmbeddingOptions, url: URL) => Endpoint>(
  core.retrieval.httpEndpoint,
);
const embed = nativeTask<
  (
    options: HttpEmbeddingOptions,
    endpoint: Endpoint,
    send: typeof fetch,
    read: typeof readJson,
    signal: AbortSignal,
    ...call: Parameters<Embed>
  ) => ReturnType<Embed>
>(core.retrieval.httpEmbed);

/** Nothing if the body is too long. */
async function readJson(response: Response, maxBytes: number): Promise<unknown> {
  const reader = realBodyOf(response)?.getReader();
  if (!reader) return response.json();
  const text = await collect(async () => (await reader.read()).value, maxBytes);
  reader.cancel().catch(() => {});
  return text === undefined ? text : JSON.parse(text);
}

/** Embeds strings with one request a call. It does not batch, retry or follow redirects. */
export function createHttpEmbeddingProvider(options: HttpEmbeddingOptions): { embed: Embed } {
  const endpoint = checkedEndpoint(options, new URL(options.baseUrl));
  return {
    async embed(input, context = {}) {
      const deadline = new Deadline(context.signal);
      deadline.start(endpoint.timeoutMs, "The deadline passed");
      try {
        return await embed(
          options,
          endpoint,
          options.fetch ?? fetch,
          readJson,
          deadline.signal,
          input,
          context,
        );
      } finally {
        deadline.end();
      }
    },
  };
}

/** Reads `DITTO_WORKER_RETRIEVAL_EMBEDDING_` plus `BASE_URL`, `MODEL` and, if set, `API_KEY`. */
export function embeddingConfigFromEnv(
  env: Readonly<Record<string, string | undefined>>,
): Pick<HttpEmbeddingOptions, "baseUrl" | "model" | "apiKey"> {
  return configFromEnv(env);
}
