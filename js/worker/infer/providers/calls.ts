/** The two ways for a model request to travel: through a `fetch`, or straight to the native client. */

import { Deadline } from "../../../abort/deadline.js";
import { AbortableFetch } from "../../../abort/fetch.js";
import { nativeFetch } from "../../../backends/fetch.js";
import {
  afterDueTurn,
  endTransfer,
  fetchFailed,
  type NativeRequest,
  type Transfer,
  terminated,
} from "../../../backends/transfer.js";
import { collect, realBodyOf } from "../../../body.js";
import { core, type NativeObject, nativeObject } from "../../../bridge/index.js";
import { stringify } from "../../../size.js";
import type { SampleOutput } from "../types.js";
import type { Expectation } from "./built-in.js";
import type { ModelStreamEvent } from "./types.js";

type Headers = Record<string, string>;
type Step = [deltas: ModelStreamEvent[], progressed: boolean, wantsMore: boolean];

export interface Head extends Pick<Response, "ok" | "status"> {
  readonly headers?: { get(name: string): string | null | undefined } | undefined;
}

interface DecodedStream {
  read(): Promise<Step>;
  finish(): SampleOutput;
}

/** One request. Every wait ends on abort, and `end` closes what was not read through. */
export interface ModelCall extends Deadline {
  send(url: string, headers: Headers, text: string): Promise<Head>;
  /** The body, or nothing if it is too long. */
  text(maxBytes: number): Promise<string | undefined>;
  /** `text`, for a body that should be JSON. */
  reply(maxBytes: number): Promise<string | undefined>;
  /** Nothing if the response has no body. */
  stream(): DecodedStream | undefined;
}

/** `expectation` is given for a reply that will be streamed. */
export function modelCall(
  send: typeof fetch | undefined,
  signal: AbortSignal | undefined,
  expectation?: Expectation,
): ModelCall {
  return send === nativeFetch
    ? new NativeCall(signal, expectation)
    : new FetchCall(signal, send, expectation);
}

interface Decoder {
  /** Takes bytes as Latin-1 text, or nothing at the end of the body. */
  push(chunk?: string): Step;
  finish(): SampleOutput;
}

const openDecoder = nativeObject<[expectation: Expectation], Decoder>(core.providers.decoder);

class FetchCall extends AbortableFetch implements ModelCall {
  #response!: Response;
  #decoder: NativeObject<Decoder> | undefined;

  constructor(
    signal: AbortSignal | undefined,
    readonly hostFetch: typeof fetch | undefined,
    readonly expectation: Expectation | undefined,
  ) {
    super(signal);
  }

  async send(url: string, headers: Headers, text: string): Promise<Response> {
    this.#response = await this.post(url, headers, text, this.hostFetch);
    return this.#response;
  }

  async text(maxBytes: number): Promise<string | undefined> {
    const read = this.reader(this.#response.body as ReadableStream<Uint8Array>);
    return collect(() => read().finally(() => this.renew()), maxBytes);
  }

  reply(maxBytes: number): Promise<string | undefined> {
    if (realBodyOf(this.#response)) return this.text(maxBytes);
    return this.json(this.#response).then((reply) => stringify(reply) ?? "");
  }

  stream(): DecodedStream | undefined {
    const { body } = this.#response;
    if (!body) return undefined;
    const read = this.reader(body);
    this.#decoder = openDecoder(this.expectation as Expectation);
    const { push, finish } = this.#decoder;
    return { read: async () => push((await read())?.toString("latin1")), finish };
  }

  override end(): void {
    this.#decoder?.release();
    super.end();
  }
}

/** Only a refusal has its headers read. */
type NativeHead = [ok: boolean, status: number, headers?: [string, string][]];
type ReplyTransfer = Omit<Transfer<NativeHead, never>, "read"> & {
  text(): Promise<string | undefined>;
};
type StreamTransfer = ReplyTransfer & DecodedStream;

const openReply = nativeObject<[NativeRequest], ReplyTransfer>(core.http.modelReply);
const openStream = nativeObject<[NativeRequest, expectation: Expectation], StreamTransfer>(
  core.http.modelStream,
);

/** Makes no `Request`, `Response` or web stream, and no byte of a stream enters JavaScript. */
class NativeCall extends Deadline implements ModelCall {
  #transfer: NativeObject<ReplyTransfer | StreamTransfer> | undefined;

  constructor(
    signal: AbortSignal | undefined,
    readonly expectation: Expectation | undefined,
  ) {
    super(signal);
  }

  async send(url: string, headers: Headers, text: string) {
    const request = { url, method: "POST", headers, text };
    const [ok, status, received] = await this.race(() => {
      this.#transfer = this.expectation
        ? openStream(request, this.expectation)
        : openReply(request);
      return this.#transfer.head().catch(fetchFailed);
    });
    return { ok, status, headers: new Map(received) };
  }

  /** The core applies the limits itself. */
  text(): Promise<string | undefined> {
    return this.race((this.#transfer as ReplyTransfer).text);
  }

  reply(): Promise<string | undefined> {
    return this.text();
  }

  stream(): DecodedStream {
    const { read, finish } = this.#transfer as StreamTransfer;
    return { read: () => this.race(() => read().then(afterDueTurn, terminated)), finish };
  }

  /** The consumer of a stream may be away, so the connection cannot wait for `end`. */
  override abort(reason: unknown): void {
    super.abort(reason);
    this.#transfer?.cancel();
  }

  override end(): void {
    super.end();
    if (this.#transfer) endTransfer(this.#transfer);
    this.#transfer = undefined;
  }
}
