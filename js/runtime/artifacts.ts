import { core, nativeFunction, nativeTask } from "../bridge/index.js";
import type { Reference } from "../contracts/index.js";
import { uuid } from "../id.js";

/** Holds values that are too large to travel inline. Both ends of a transport must reach it. */
export interface ArtifactStore {
  put(value: unknown): Promise<Reference>;
  get(reference: Reference): Promise<unknown>;
  /** Tells whether the artifact existed. */
  delete(reference: Reference): Promise<boolean>;
}

/** A value as it crosses a transport: itself, or a reference into an `ArtifactStore`. */
export type Payload =
  | { readonly kind: "inline"; readonly value: unknown }
  | { readonly kind: "reference"; readonly reference: Reference };

/** Keeps values by identity, with no expiry or limit. */
export class InMemoryArtifactStore implements ArtifactStore {
  readonly #values = new Map<string, unknown>();

  async put(value: unknown): Promise<Reference> {
    const uri = `ditto://artifact/${uuid()}`;
    this.#values.set(uri, value);
    return { uri };
  }

  async get({ uri }: Reference): Promise<unknown> {
    if (!this.#values.has(uri)) throw new Error(`Artifact not found: ${uri}`);
    return this.#values.get(uri);
  }

  async delete({ uri }: Reference): Promise<boolean> {
    return this.#values.delete(uri);
  }
}

const inlineLimit = nativeFunction<(bytes: unknown) => number>(core.payload.inlineLimit);
const encode = nativeTask<(codec: PayloadCodec, value: unknown) => Promise<Payload>>(
  core.payload.encode,
);
const decode = nativeTask<(codec: PayloadCodec, payload: Payload) => Promise<unknown>>(
  core.payload.decode,
);

/** Decides whether a value crosses a transport inline or by way of an `ArtifactStore`. */
export class PayloadCodec {
  readonly artifacts: ArtifactStore | undefined;
  readonly inlineLimitBytes: number;

  /** `inlineLimitBytes` defaults to 65,536, and counts the UTF-8 bytes of the value's JSON. */
  constructor(artifacts?: ArtifactStore, inlineLimitBytes?: number) {
    this.artifacts = artifacts;
    this.inlineLimitBytes = inlineLimit(inlineLimitBytes);
  }

  encode(value: unknown): Promise<Payload> {
    return encode(this, value);
  }

  decode(payload: Payload): Promise<unknown> {
    return decode(this, payload);
  }
}
