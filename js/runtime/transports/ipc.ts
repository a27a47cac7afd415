/** Remote Workers over an IPC channel. `src/transport/ipc.rs` has the protocol. */

import type { EventEmitter } from "node:events";
import { Deadline } from "../../abort/deadline.js";
import { MAX_DEPTH, MAX_VALUES } from "../../bridge/generated.js";
import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import { sizeOf, tooLarge } from "../../size.js";
import type { DittoRuntime } from "../runtime.js";
import { throwIfAborted } from "../signals.js";
import type { InvocationEnvelope, InvocationResult, InvokeTransport } from "../transport.js";
import type { WorkerServerOptions } from "./server.js";

/** A forked `ChildProcess`, the child's `process`, or anything shaped like them. */
export interface IpcChannel extends Pick<EventEmitter, "on" | "off"> {
  send?(message: object, callback?: (error: Error | null) => void): boolean;
  readonly connected?: boolean;
  readonly exitCode?: string | number | null | undefined;
  readonly signalCode?: NodeJS.Signals | null;
}

export interface IpcTransportOptions {
  readonly id: string;
  readonly channel: IpcChannel;
  /** For each call. The default is 30,000. */
  readonly timeoutMs?: number;
}

export interface IpcTransport extends InvokeTransport {
  /** Fails the pending calls and lets go of the channel, which stays connected. */
  close(): void;
}

/** How a call ended. The detail is the response, the `Peer`, or an error. */
interface Ending {
  readonly how:
    | "answered"
    | "unavailable"
    | "closed"
    | "duplicate"
    | "tooLarge"
    | "timedOut"
    | "sendFailed";
  readonly detail?: unknown;
}

interface Peer {
  readonly channel: IpcChannel;
  sawExit: boolean;
}

const checkClient = nativeFunction<(options: IpcTransportOptions) => number>(
  core.transport.ipcCheckClient,
);
const checkServer = nativeFunction<(channel: IpcChannel) => void>(core.transport.ipcCheckServer);
const packetId = nativeFunction<
  (message: unknown, kind: "request" | "response") => string | undefined
>(core.transport.ipcPacketId);
const request = nativeFunction<(id: string, envelope: InvocationEnvelope) => object>(
  core.transport.ipcRequest,
);
const refusal = nativeFunction<(id: string) => object>(core.transport.ipcRefusal);
const answer = nativeTask<
  (runtime: Pick<DittoRuntime, "receive">, packet: unknown, onError: unknown) => Promise<object>
>(core.transport.ipcAnswer);
const conclude = nativeFunction<(envelope: InvocationEnvelope, ending: Ending) => InvocationResult>(
  core.transport.ipcConclude,
);

/** Far enough from V8's longest string, which the other end must make of a whole packet. */
const MAX_CHARACTERS = 2 ** 27;

/**
 * Node.js reads a packet whole, so only the sender can bound it. Bytes are not counted, since a
 * channel with `advanced` serialisation copies them in one go.
 */
const fits = (content: object) =>
  (sizeOf(content, "compare")?.characters ?? Infinity) <= MAX_CHARACTERS;

const excess = () => tooLarge(`${MAX_DEPTH} levels, ${MAX_VALUES} values or 128 Mi characters`);

/**
 * Calls the Workers that the other end of `channel` offers with `serveWorkerIpc`. The transport
 * closes, for good, when the channel disconnects or the child exits.
 * @throws if an option is invalid.
 */
export function createIpcTransport(options: IpcTransportOptions): IpcTransport {
  const timeoutMs = checkClient(options);
  const { id, channel } = options;
  const peer: Peer = { channel, sawExit: false };
  const pending = new Map<string, (ending: Ending) => void>();
  const listeners = new Set<() => void>();
  let closed = false;

  const isAvailable = () => !closed && channel.connected !== false;

  function onMessage(message: unknown): void {
    const callId = pending.size > 0 ? packetId(message, "response") : undefined;
    if (callId) pending.get(callId)?.({ how: "answered", detail: message });
  }

  function onExit(): void {
    peer.sawExit = true;
    close();
  }

  function close(): void {
    if (closed) return;
    closed = true;
    channel.off("message", onMessage);
    channel.off("disconnect", close);
    channel.off("exit", onExit);
    for (const end of pending.values()) end({ how: "closed", detail: peer });
    for (const listener of listeners) listener();
    listeners.clear();
  }

  function send(envelope: InvocationEnvelope): Promise<Ending> {
    return new Promise((end) => {
      const failed = (detail: unknown) => end({ how: "sendFailed", detail });
      pending.set(envelope.id, end);
      try {
        if (!fits(envelope)) return end({ how: "tooLarge", detail: excess() });
        channel.send?.(request(envelope.id, envelope), (error) => error && failed(error));
      } catch (error) {
        failed(error);
      }
    });
  }

  async function call(envelope: InvocationEnvelope, signal?: AbortSignal): Promise<Ending> {
    const callId = envelope.id;
    if (!isAvailable()) return { how: "unavailable", detail: peer };
    throwIfAborted(signal);
    if (pending.has(callId)) return { how: "duplicate" };
    const deadline = new Deadline(signal);
    try {
      deadline.start(timeoutMs, "The operation was aborted due to timeout");
      return await deadline.race(() => send(envelope));
    } catch {
      throwIfAborted(signal);
      return { how: "timedOut" };
    } finally {
      deadline.end();
      pending.delete(callId);
    }
  }

  channel.on("message", onMessage);
  channel.on("disconnect", close);
  channel.on("exit", onExit);
  if (!isAvailable()) close();

  return {
    id,
    get available() {
      return isAvailable();
    },
    onUnavailable(listener) {
      if (closed) listener();
      else listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    invoke: async (envelope, given) => conclude(envelope, await call(envelope, given?.signal)),
    close,
  };
}

/**
 * Serves the local Workers of `runtime` to the other end of `channel`. `close` takes no more
 * requests, and resolves when the accepted ones are answered; it closes nothing else.
 * @throws if the channel cannot send.
 */
export function serveWorkerIpc(
  runtime: DittoRuntime,
  channel: IpcChannel,
  options: WorkerServerOptions = {},
): { close(): Promise<void> } {
  checkServer(channel);
  const { onError } = options;
  const serving = new Set<Promise<void>>();

  /** Rejects only if `send` throws, as it does for a packet that cannot be serialised. */
  const send = (packet: object) => new Promise((sent) => channel.send?.(packet, sent));

  async function receive(envelope: InvocationEnvelope): Promise<InvocationResult> {
    const result = await runtime.receive(envelope);
    if (!fits(result)) throw excess();
    return result;
  }

  async function serve(id: string, packet: unknown): Promise<void> {
    try {
      await send(await answer({ receive }, packet, onError));
    } catch {
      await send(refusal(id)).catch(() => {});
    }
  }

  function onMessage(message: unknown): void {
    const id = packetId(message, "request");
    if (!id) return;
    const served = serve(id, message).then(() => void serving.delete(served));
    serving.add(served);
  }

  channel.on("message", onMessage);
  return {
    async close() {
      channel.off("message", onMessage);
      // A handler may call this while its own request is still being taken on.
      await undefined;
      await Promise.all(serving);
    },
  };
}
