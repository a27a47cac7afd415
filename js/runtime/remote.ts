/** The two ends of a call that crosses a transport. */

import { uuid } from "../id.js";
import type { PayloadCodec } from "./artifacts.js";
import type { Call, Invocation } from "./call.js";
import { type Directory, isAvailable, type Member } from "./directory.js";
import { throwIfAborted } from "./signals.js";
import type { Telemetry } from "./telemetry.js";
import { type InvocationEnvelope, type InvokeTransport, TransportError } from "./transport.js";

export async function send(
  member: Member,
  call: Call,
  invocation: Invocation,
  codec: PayloadCodec,
  telemetry: Telemetry | undefined,
): Promise<unknown> {
  const { node, workerId, signal, caller, execution } = call;
  const traceContext = telemetry?.traceContext();
  const envelope: InvocationEnvelope = {
    id: invocation?.attemptId ?? uuid(),
    node,
    ...(invocation && { operationId: invocation.operationId }),
    target: member.address,
    payload: await codec.encode(call.input),
    ...(caller && { source: caller.address }),
    ...(execution && { execution }),
    ...(traceContext && { traceContext }),
  };
  throwIfAborted(signal);
  const given = call.options ?? (workerId === undefined ? {} : { workerId });
  const options = signal && given.signal !== signal ? { ...given, signal } : given;
  const result = await (member.transport as InvokeTransport).invoke(envelope, options);
  throwIfAborted(signal);
  if (result?.invocationId !== envelope.id) {
    const problem = "Transport returned a mismatched invocation ID";
    throw new TransportError("INVALID_RESPONSE", "outcome_unknown", envelope, problem);
  }
  return codec.decode(result.payload);
}

/** The local Worker that an envelope is for. A call is never handed to another. */
export function targetOf({ node, target }: InvocationEnvelope, directory: Directory): Member {
  const member = directory.get(target.workerId);
  const isTarget = (["workerType", "hostId", "processId"] as const).every(
    (key) => member?.address[key] === target[key],
  );
  if (!isTarget || !member?.local || !isAvailable(member) || !member.capabilities.includes(node)) {
    throw new Error(`Invocation target unavailable or mismatched: ${target.workerId}`);
  }
  return member;
}
