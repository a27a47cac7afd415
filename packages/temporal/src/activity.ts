/**
 * The activity: one leg of a run, with what Temporal knows about earlier attempts at it.
 *
 * The first attempt may start the announced calls. A later one must assume that they were started,
 * unless every attempt before it left word that it had not. That word is a heartbeat: if it is
 * lost, the calls count as uncertain, which is the safe side.
 */

import {
  type ArtifactStore,
  type ConfiguredAgent,
  failedNode,
  stateDigest,
} from "@codesoul-co/ditto";
import { ApplicationFailure, Context } from "@temporalio/activity";
import { type Ending, type Hooks, Leg } from "./leg.js";
import { Payloads, PayloadTooLargeError } from "./payloads.js";
import { type Answer, checkAnswer, messageOf, type Progress } from "./progress.js";
import {
  type Activities,
  type Failed,
  isWaiting,
  type Position,
  type Request,
} from "./protocol.js";

/** What `createAgent` gives. For a Runtime of your own, bind it in `run`. */
export type HostedAgent = Pick<ConfiguredAgent, "compiled" | "run">;

export interface AgentActivityOptions extends Hooks {
  /** Your name for what the definition does not show. Only workers of that version advance a run. */
  readonly version: string;
  /** Holds large inputs, states and results. Clients and all workers must share it. */
  readonly artifacts?: ArtifactStore | undefined;
}

interface Host extends AgentActivityOptions {
  readonly agent: HostedAgent;
  readonly definition: string;
  readonly payloads: Payloads;
}

const HEARTBEATS_PER_TIMEOUT = 4;
const LONGEST_HEARTBEAT_INTERVAL_MS = 2000;

/** The activities of the workflow, for a Temporal worker that you create yourself. */
export function createAgentActivities(
  agent: HostedAgent,
  options: AgentActivityOptions,
): Activities {
  const { version, artifacts } = options;
  if (typeof version !== "string" || version.trim() === "") {
    throw new TypeError("A Temporal worker needs a `version` for its Agent");
  }
  const definition = stateDigest([agent.compiled.definition, version]);
  const host = { ...options, agent, definition, payloads: new Payloads(artifacts) };
  return { dittoAdvance: (request) => advance(host, request) };
}

async function advance(host: Host, request: Request): Promise<Position | Failed> {
  const { info, heartbeat } = Context.current();
  const isUntouched = info.attempt === 1 || info.heartbeatDetails === info.attempt - 1;
  const interval = (info.heartbeatTimeoutMs ?? Infinity) / HEARTBEATS_PER_TIMEOUT;
  const pulse = setInterval(heartbeat, Math.min(interval, LONGEST_HEARTBEAT_INTERVAL_MS));
  let leg: Leg | undefined;
  try {
    leg = await prepare(host, request, isUntouched);
    return await report(host, request, await leg.run());
  } catch (error) {
    if (error instanceof PayloadTooLargeError) return failed(error);
    // The SDK sends the last heartbeat of an attempt that fails, however recent the one before.
    if (isUntouched && !leg?.hasStartedCalls) heartbeat(info.attempt);
    throw error;
  } finally {
    clearInterval(pulse);
  }
}

async function prepare(host: Host, request: Request, isUntouched: boolean): Promise<Leg> {
  const { info, cancellationSignal, log } = Context.current();
  const { payloads, artifacts } = host;
  const position = request.from;
  if (position && position.definition !== host.definition) {
    const problem = "The run began with another definition or version than this worker holds";
    throw ApplicationFailure.retryable(problem, "DefinitionMismatch");
  }
  const { user, ...packed } = request.input;
  const [input, from, answer] = await Promise.all([
    payloads.unpack(packed),
    position && payloads.unpack<Progress>(position.data),
    request.answer && payloads.unpack<Answer>(request.answer),
    position?.obsolete &&
      artifacts
        ?.delete(position.obsolete)
        .catch((error) => log.warn("Kept an artifact", { error })),
  ]);
  try {
    if (from && isWaiting(position?.phase)) checkAnswer(answer as Answer, position.phase, from);
  } catch (error) {
    throw refusal(error);
  }
  return new Leg({
    ...host,
    id: info.workflowExecution?.workflowId as string,
    signal: cancellationSignal,
    mayStart: isUntouched && position?.phase === "announced",
    input,
    user,
    from,
    answer,
  });
}

async function report(host: Host, { from }: Request, ending: Ending): Promise<Position | Failed> {
  if ("error" in ending) {
    if (ending.phase === "failed") return failed(ending.error);
    if (ending.phase === "refused") throw refusal(ending.error);
    const { name, message } = failed(ending.error);
    throw ApplicationFailure.retryable(message, name);
  }
  const [{ state }, data] =
    ending.phase === "completed"
      ? [ending.checkpoint, await host.payloads.pack("result", ending.result)]
      : [ending.progress.checkpoint, await host.payloads.pack("checkpoint", ending.progress)];
  return {
    phase: ending.phase,
    turn: (from?.turn ?? 0) + 1,
    iteration: state.iteration,
    step: state.step,
    definition: host.definition,
    data,
    obsolete: from?.data.kind === "reference" ? from.data.reference : undefined,
  };
}

function refusal(error: unknown): ApplicationFailure {
  return ApplicationFailure.nonRetryable(failed(error).message, "InvalidAnswer");
}

/** A Node's output is left out, since nothing bounds its size. */
function failed(error: unknown): Failed {
  const { name = "Error", code }: Record<string, unknown> = Object(error);
  const { graphId, nodeId, node } = failedNode(error) ?? {};
  return {
    phase: "failed",
    name: String(name),
    message: messageOf(error),
    details: { code: typeof code === "string" ? code : undefined, graphId, nodeId, node },
  };
}
