/** The two ends of a call that crosses a transport. */

import { onAbort } from "../abort/listeners.js";
import { Approval } from "../bridge/index.js";
import { uuid } from "../id.js";
import type { Payload, PayloadCodec } from "./artifacts.js";
import { type Call, type Invocation, isAbandoned } from "./call.js";
import { type Directory, isAvailable, type Member } from "./directory.js";
import { Permit } from "./permit.js";
import { throwIfAborted } from "./signals.js";
import type { Telemetry } from "./telemetry.js";
import {
  type InvocationEnvelope,
  type InvocationResult,
  type InvokeTransport,
  TransportError,
} from "./transport.js";

const APPROVALS = {
  [Approval.Ask]: "ask",
  [Approval.Granted]: "granted",
  [Approval.Refuse]: "refuse",
} as const;

/** How a Worker says that it did nothing. It is in the payload, which every transport passes on. */
type Answer = Payload & { readonly refusal?: "approval" | "input" };

export async function send(
  member: Member,
  call: Call,
  invocation: Invocation,
  codec: PayloadCodec,
  telemetry: Telemetry | undefined,
): Promise<unknown> {
  const { node, signal, caller, execution, permit } = call;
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
    ...(permit?.approval !== undefined && { approval: APPROVALS[permit.approval] }),
  };
  throwIfAborted(signal);
  const result = await exchange(member.transport as InvokeTransport, envelope, call);
  if (isAbandoned(call)) throw signal?.reason;
  if (result?.invocationId !== envelope.id) {
    const problem = "Transport returned a mismatched invocation ID";
    throw new TransportError("INVALID_RESPONSE", "outcome_unknown", envelope, problem);
  }
  const { refusal } = (result.payload ?? {}) as Answer;
  if (!refusal) return codec.decode(result.payload);
  permit?.refuse();
  if (refusal === "approval") permit?.askForApproval();
  const problem =
    refusal === "approval"
      ? "The remote tool needs approval"
      : "The remote Worker refused the call: its tool is denied or missing, or its input is invalid";
  throw new TransportError("REMOTE_ERROR", "not_sent", envelope, problem);
}

/** No abort reaches the other process, so a run that wants the output goes on listening for it. */
async function exchange(
  transport: InvokeTransport,
  envelope: InvocationEnvelope,
  { workerId, options: own, signal: outer, permit }: Call,
): Promise<InvocationResult> {
  const graceMs = permit?.graceMs;
  const delayed = outer && graceMs ? new AbortController() : undefined;
  let timer: NodeJS.Timeout | undefined;
  const stopListening = onAbort(delayed && outer, (reason) => {
    timer = setTimeout(() => delayed?.abort(reason), graceMs);
  });
  const signal = delayed?.signal ?? outer;
  const given = own ?? (workerId === undefined ? {} : { workerId });
  if (permit) Object.assign(permit, { isRemote: true, receivers: permit.receivers + 1 });
  try {
    return await transport.invoke(
      envelope,
      given.signal === signal || !signal ? given : { ...given, signal },
    );
  } catch (error) {
    const isOurs = error instanceof TransportError && error.invocationId === envelope.id;
    if (permit && isOurs && error.status === "not_sent") permit.receivers--;
    throw error;
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

/** A word that this release does not know grants nothing. */
export function permitFrom({ approval }: InvocationEnvelope): Permit | undefined {
  if (approval === undefined) return undefined;
  const known = [Approval.Ask, Approval.Granted].find((it) => APPROVALS[it] === approval);
  return new Permit(known ?? Approval.Refuse);
}

/** The answer to a call that the Worker refused before any effect. */
export function refusalOf(permit: Permit | undefined, hasFailed: boolean): Answer | undefined {
  if (!permit || permit.hasBegun || permit.receivers !== 1) return undefined;
  if (permit.needsApproval) return { kind: "inline", value: null, refusal: "approval" };
  return hasFailed && permit.wasRefused
    ? { kind: "inline", value: null, refusal: "input" }
    : undefined;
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
