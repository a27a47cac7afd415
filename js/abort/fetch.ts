/** One POST through the host's `fetch`, which may be a stand-in that knows nothing of signals. */

import { Deadline } from "./deadline.js";

/** Every wait here ends on abort. `end` closes the connection if the body was not read through. */
export class AbortableFetch extends Deadline {
  #unread: Response | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  /** Without `send`, uses the global `fetch` as it is now. Redirects are never followed. */
  post(
    url: string,
    headers: Record<string, string>,
    body: string,
    send?: typeof fetch,
  ): Promise<Response> {
    const { signal } = this;
    return this.race(async () => {
      const init = { method: "POST", redirect: "error", signal, headers, body } as const;
      const response = await (send ?? fetch)(url, init);
      if (signal.aborted) void cancel(response.body);
      else this.#unread = response;
      return response;
    });
  }

  json(response: Response): Promise<unknown> {
    return this.race(() => {
      this.#unread = undefined;
      return response.json();
    });
  }

  /** Gives a function that reads the next chunk of `body`, or nothing at its end. */
  reader(body: ReadableStream<Uint8Array>): () => Promise<Buffer | undefined> {
    const reader = body.getReader();
    this.#reader = reader;
    return async () => {
      const { done, value } = await this.race(() => reader.read());
      return done ? undefined : Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    };
  }

  override end(): void {
    super.end();
    void cancel(this.#reader ?? this.#unread?.body);
    this.#reader?.releaseLock();
    this.#reader = this.#unread = undefined;
  }
}

/** Never awaited: cancelling one branch of a cloned response settles only when the other ends. */
async function cancel(source: { cancel(): Promise<void> } | null | undefined): Promise<void> {
  try {
    await source?.cancel();
  } catch {
    // A body that has failed already has nothing left to close.
  }
}
