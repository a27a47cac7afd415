/** Brave as a search provider. This file does the fetching for `src/workers/interaction/brave.rs`. */

import { Deadline } from "../../abort/deadline.js";
import { collect } from "../../body.js";
import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { WebSearchProvider, WebSearchResult } from "./web-search.js";

export interface BraveWebSearchProviderOptions {
  readonly apiKey: string;
  /** Covers the request and the reading of its body. Defaults to 30,000. */
  readonly timeoutMs?: number;
  /** Defaults to 1,048,576. */
  readonly maxResponseBytes?: number;
  /** Defaults to `globalThis.fetch`, as it is at the time of each search. */
  readonly fetch?: typeof fetch;
}

interface Settings {
  readonly origin: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly maxBytes: number;
}

type Download =
  { ending: "complete"; body: string } | { ending: "tooLarge" | "timedOut" | "failed" };

const braveSettings = nativeFunction<(options: BraveWebSearchProviderOptions) => Settings>(
  core.interaction.braveSettings,
);
const braveSearch = nativeTask<
  (
    get: (url: string) => Promise<Download>,
    input: object,
    signal: AbortSignal | undefined,
  ) => Promise<WebSearchResult[]>
>(core.interaction.braveSearch);

/** A provider for `createWebSearchTool`. It makes one request a search, and checks no permission. */
export function createBraveWebSearchProvider(
  options: BraveWebSearchProviderOptions,
): WebSearchProvider {
  const settings = braveSettings(options);
  const injected = options.fetch;
  return {
    origin: settings.origin,
    search(input, { signal } = {}) {
      const get = (url: string) => download(injected ?? fetch, url, settings, signal);
      return braveSearch(get, input, signal);
    },
  };
}

async function download(
  send: typeof fetch,
  url: string,
  { headers, timeoutMs, maxBytes }: Settings,
  caller: AbortSignal | undefined,
): Promise<Download> {
  const deadline = new Deadline(caller);
  const { signal } = deadline;
  let outcome: Download;
  try {
    deadline.start(timeoutMs, "The search timed out");
    const request = { method: "GET", redirect: "error", signal, headers: { ...headers } } as const;
    outcome = await readBody(await send(new URL(url), request), maxBytes, signal);
  } catch {
    outcome = { ending: "failed" };
  }
  deadline.end();
  return signal.aborted && !caller?.aborted ? { ending: "timedOut" } : outcome;
}

async function readBody(
  response: Response,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Download> {
  const reader: ReadableStreamDefaultReader<Uint8Array> | undefined = response.body?.getReader();
  // Not awaited: cancelling one branch of a cloned response settles only when the other ends.
  const cancel = () => void reader?.cancel().catch(() => {});
  // The body of an injected `fetch` may know nothing of the signal.
  signal.addEventListener("abort", cancel);
  try {
    if (!response.ok || signal.aborted) return { ending: "failed" };
    const body = await collect(async () => (await reader?.read())?.value, maxBytes);
    return body === undefined ? { ending: "tooLarge" } : { ending: "complete", body };
  } finally {
    signal.removeEventListener("abort", cancel);
    cancel();
  }
}
