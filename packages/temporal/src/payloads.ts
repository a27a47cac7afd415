/** Fits values into Temporal's payloads. */

import { type ArtifactStore, type Payload, PayloadCodec } from "@codesoul-co/ditto";

/** A request holds up to three values, and a server takes 2 MiB unless configured otherwise. */
const INLINE_LIMIT_BYTES = 512 * 1024;

export class PayloadTooLargeError extends Error {
  override readonly name = "PayloadTooLargeError";
}

export class Payloads {
  readonly #codec: PayloadCodec;

  constructor(artifacts: ArtifactStore | undefined) {
    this.#codec = new PayloadCodec(artifacts);
  }

  /** `what` names the value in an error. */
  async pack(what: string, value: unknown): Promise<Payload> {
    if (this.#codec.artifacts) return this.#codec.encode(value);
    const bytes = Buffer.byteLength(JSON.stringify(value));
    if (bytes <= INLINE_LIMIT_BYTES) return { kind: "inline", value };
    throw new PayloadTooLargeError(
      `The ${what} has ${bytes} bytes, and at most ${INLINE_LIMIT_BYTES} go through Temporal. ` +
        "Give the client and the workers an `artifacts` store that they share",
    );
  }

  unpack<T>(payload: Payload): Promise<T> {
    return this.#codec.decode(payload) as Promise<T>;
  }
}
