/** One Node call, on its way through the Runtime. */

import type { NodeType } from "../contracts/index.js";
import type { WorkerContext } from "../worker/node/context.js";
import type { Member } from "./directory.js";
import type { ExecutionScope, InvokeOptions, WorkerAddress } from "./invocation.js";
import type { ExecutionAttempt } from "./observer.js";
import type { Permit } from "./permit.js";

export interface Call {
  readonly node: NodeType;
  readonly input: unknown;
  readonly workerId: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly execution: ExecutionScope | undefined;
  /** Its position in the Graph, if it is a task. */
  readonly task: number | undefined;
  /** What was passed to `invoke`, if it is not a task. */
  readonly options: InvokeOptions | undefined;
  readonly caller: Caller | undefined;
  readonly onDelta: WorkerContext["onDelta"];
  /** Present for a Graph's task, and for what the handler of a guarded one calls. */
  readonly permit: Permit | undefined;
  /** The queue's name for the slot that it runs on, or 0. */
  ticket: number;
}

/** The handler that makes a call. */
export interface Caller {
  readonly call: Call;
  readonly address: WorkerAddress;
  /** Set by `context.run`, whose tasks run on this replica with no routing and no slot of their own. */
  readonly replica: Member | undefined;
}

/** Whether an output that comes now is of no use to the caller. */
export function isAbandoned({ signal, permit }: Call): boolean {
  return signal?.aborted === true && permit?.graceMs === undefined;
}

export type Invocation = WorkerContext["invocation"];

/** Hears how a call ended. A Graph's tasks report this way to spare a promise each. */
export interface CallListener {
  /** `attempt` is given when the call was observed. */
  succeeded(call: Call, output: unknown, attempt?: ExecutionAttempt): void;
  failed(call: Call, error: unknown): void;
}

/** The outcome of a call, as a promise. */
export function outcomeOf(
  start: (listener: CallListener) => void,
  onAttempt?: (attempt: ExecutionAttempt) => void,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    start({
      succeeded(_, output, attempt) {
        if (attempt) onAttempt?.(attempt);
        resolve(output);
      },
      failed: (_, error) => reject(error),
    });
  });
}
