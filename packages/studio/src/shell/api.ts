/** Requests to the server that sent this page, and whether that server is still there. */

import { create } from "zustand";

const TOKEN_KEY = "ditto-token";

/** `refused` means that the token is missing or wrong. */
export const useConnection = create<{ state: "online" | "offline" | "refused" }>(() => ({
  state: "online",
}));

/** Moves the token out of the address, where it would be bookmarked or shared, into this tab. */
function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", "#/");
  return true;
}

takeToken();
// A browser does not load a page anew for an address that differs only in its fragment.
addEventListener("hashchange", () => takeToken() && useConnection.setState({ state: "offline" }));

export class ApiError extends Error {
  /** 0 if no answer came. */
  readonly status: number;
  readonly code: string | undefined;
  /** The whole JSON of the answer. */
  readonly body: unknown;

  constructor(status: number, message: string, body?: { error?: { code?: string } }) {
    super(message);
    this.status = status;
    this.code = body?.error?.code;
    this.body = body;
  }
}

export interface RequestOptions {
  /** POST if there is a body, and else GET. */
  readonly method?: string;
  /** Sent as JSON. */
  readonly body?: unknown;
  readonly signal?: AbortSignal;
}

/** Resolves with a successful response, whose body may be a stream. */
export async function request(path: string, options: RequestOptions = {}): Promise<Response> {
  const { body, signal = null } = options;
  const hasBody = body !== undefined;
  let response: Response;
  try {
    response = await fetch(path, {
      method: options.method ?? (hasBody ? "POST" : "GET"),
      headers: {
        authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY) ?? ""}`,
        ...(hasBody && { "content-type": "application/json" }),
      },
      body: hasBody ? JSON.stringify(body) : null,
      signal,
    });
  } catch (error) {
    if (signal?.aborted && signal.reason?.name !== "TimeoutError") throw error;
    useConnection.setState({ state: "offline" });
    throw new ApiError(0, (error as Error).message);
  }
  useConnection.setState({ state: response.status === 401 ? "refused" : "online" });
  if (response.ok) return response;
  const answer = await response.json().catch(() => undefined);
  throw new ApiError(response.status, answer?.error?.message ?? response.statusText, answer);
}

/** Resolves with the JSON of the answer. */
export async function api<T>(path: string, options?: RequestOptions): Promise<T> {
  const response = await request(path, options);
  return response.status === 204 ? (undefined as T) : response.json();
}
