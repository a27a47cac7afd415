/** `@codesoul-co/ditto-temporal/client`: starts and steers runs, without loading the worker's SDK. */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type ArtifactStore, type Payload, stateDigest } from "@codesoul-co/ditto";
import {
  ActivityFailure,
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowUpdateFailedError,
} from "@temporalio/client";
import { Payloads } from "./payloads.js";
import type { Answer } from "./progress.js";
import { ANSWER_UPDATE, POSITION_QUERY, type Position, type Run, WORKFLOW } from "./protocol.js";
import { type EndedStatus, type RunStatus, statusAt, type WaitingStatus } from "./status.js";

export type { Answer, Resolution } from "./progress.js";
export type {
  EndedStatus,
  RunningStatus,
  RunStatus,
  UncertainCall,
  WaitingStatus,
} from "./status.js";

export interface TemporalClientOptions {
  /** The queue of the Agent's workers. */
  readonly taskQueue: string;
  /** The store that the workers have. */
  readonly artifacts?: ArtifactStore | undefined;
  /** How long a worker may be silent before it counts as lost. The default is 30,000. */
  readonly heartbeatTimeoutMs?: number;
}

export interface StartOptions {
  /** Whose threads the agent nodes use. */
  readonly user?: string;
}

export interface TemporalAgentClient {
  /** Starts a run, unless one has that id already. Rejects if that one has another input or user. */
  start(id: string, input: unknown, options?: StartOptions): Promise<TemporalRun>;
  /** A run that was started before, here or elsewhere. */
  get(id: string): TemporalRun;
}

export interface TemporalRun {
  /** Also the id of the workflow, and the Agent's `executionId`. */
  readonly id: string;
  /** Waits for the end. Rejects with the SDK's failure, such as `ApplicationFailure` or `CancelledFailure`. */
  result(): Promise<unknown>;
  /** While the run is open, a worker must be there to tell. */
  status(): Promise<RunStatus>;
  /** Polls until the run has ended or needs an answer, also while no worker or server is up. */
  wait(options?: { readonly signal?: AbortSignal }): Promise<WaitingStatus | EndedStatus>;
  /** Answers the wait that has this `turn`. If this rejects the answer, the run waits as before. */
  answer(turn: number, answer?: Answer): Promise<void>;
  /** Asks for the run to be aborted. `result()` rejects once its running Nodes have ended. */
  cancel(): Promise<void>;
}

const FIRST_POLL_MS = 50;
const LONGEST_POLL_MS = 2000;
/** The server refuses an answer while it is handing a run from a lost worker to another. */
const LAST_ANSWER_PAUSE_MS = 8000;
/** How gRPC says that no worker answers a query, or that the server is away or busy. */
const OUTAGES = {
  // At a deadline the server may reset the stream before either side has reported that.
  CANCELLED: 1,
  DEADLINE_EXCEEDED: 4,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  UNAVAILABLE: 14,
};

/** The connection of `client` stays the caller's to close. */
export function createTemporalClient(
  client: Pick<Client, "workflow">,
  { taskQueue, artifacts, heartbeatTimeoutMs = 30_000 }: TemporalClientOptions,
): TemporalAgentClient {
  if (!(Number.isSafeInteger(heartbeatTimeoutMs) && heartbeatTimeoutMs >= 1000)) {
    throw new TypeError("heartbeatTimeoutMs must be an integer of at least 1000");
  }
  const payloads = new Payloads(artifacts);
  const get = (id: string) => runOf(client, id, payloads);

  async function start(id: string, input: unknown, { user }: StartOptions = {}) {
    if (!isName(id)) throw new TypeError("A run needs an id");
    // A worker would refuse it too, but only after the id has been used up.
    if (user !== undefined && !isName(user)) {
      throw new TypeError("user must be a nonempty string, or be left out");
    }
    const memo = {
      inputDigest: stateDigest(input),
      ...(user && { userDigest: stateDigest(user) }),
    };
    const packed = await payloads.pack("input", input);
    const run: Run = { input: { ...packed, user }, heartbeatTimeoutMs };
    try {
      await client.workflow.start(WORKFLOW, {
        workflowId: id,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
        taskQueue,
        args: [run],
        memo,
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      if (run.input.kind === "reference") await artifacts?.delete(run.input.reference);
      const first = await client.workflow.getHandle(id).describe();
      if (first.memo?.userDigest !== memo.userDigest) {
        throw new Error(`The run ${id} exists with another user`, { cause: error });
      }
      if (first.memo?.inputDigest !== memo.inputDigest || first.taskQueue !== taskQueue) {
        throw new Error(`The run ${id} exists with another input or task queue`, { cause: error });
      }
    }
    return get(id);
  }

  return Object.freeze({ start, get });
}

function isName(value: unknown): boolean {
  return typeof value === "string" && value.trim() !== "";
}

function runOf(client: Pick<Client, "workflow">, id: string, payloads: Payloads): TemporalRun {
  const handle = client.workflow.getHandle<() => Promise<Payload>>(id);

  async function status(): Promise<RunStatus> {
    const { status, raw } = await handle.describe();
    if (status.name === "COMPLETED") return { phase: "completed" };
    if (status.name === "CANCELLED") return { phase: "cancelled" };
    if (["FAILED", "TERMINATED", "TIMED_OUT"].includes(status.name)) return { phase: "failed" };
    const position = await handle.query<Position | undefined>(POSITION_QUERY);
    return statusAt(position, raw.pendingActivities?.[0]?.lastFailure?.message, payloads);
  }

  /** The SDK misses an abort that comes between two requests, and never removes its listeners. */
  async function statusUnless(signal: AbortSignal): Promise<RunStatus | undefined> {
    const poll = new AbortController();
    try {
      return await Promise.race([
        client.workflow.withAbortSignal(poll.signal, status),
        once(signal, "abort", poll).then(() => undefined),
      ]);
    } catch (error) {
      if (!isOutage(error as Error)) throw error;
      return undefined;
    } finally {
      poll.abort();
    }
  }

  return Object.freeze<TemporalRun>({
    id,
    status,
    result: async () => payloads.unpack(await handle.result().catch(throwCause)),
    async wait({ signal = new AbortController().signal } = {}) {
      for (let delay = FIRST_POLL_MS; ; delay = Math.min(delay * 2, LONGEST_POLL_MS)) {
        const current = signal.aborted ? undefined : await statusUnless(signal);
        if (current && current.phase !== "running") return current;
        await sleep(delay, undefined, { signal });
      }
    },
    async answer(turn, answer = {}) {
      // This refuses what JSON would change on the way, such as a Date.
      stateDigest(answer);
      const packed = await payloads.pack("answer", answer);
      // The server takes updates with one id for one, so this can be sent again.
      const updateId = randomUUID();
      for (let delay = FIRST_POLL_MS; ; delay *= 2) {
        try {
          await handle.executeUpdate(ANSWER_UPDATE, { args: [turn, packed], updateId });
          return;
        } catch (error) {
          if (delay > LAST_ANSWER_PAUSE_MS || !isOutage(error as Error)) throwCause(error);
          await sleep(delay);
        }
      }
    },
    cancel: async () => void (await handle.cancel()),
  });
}

function isOutage({ cause }: Error): boolean {
  return isGrpcServiceError(cause) && Object.values(OUTAGES).includes(cause.code);
}

/** Temporal's wrappers say only that something failed. */
function throwCause(error: unknown): never {
  const wrappers = [WorkflowFailedError, WorkflowUpdateFailedError, ActivityFailure];
  const cause = wrappers.some((wrapper) => error instanceof wrapper) && (error as Error).cause;
  if (cause) throwCause(cause);
  throw error;
}
