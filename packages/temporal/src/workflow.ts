/**
 * `@codesoul-co/ditto-temporal/workflow`: the loop that Temporal makes durable. It hands each
 * position to the next activity, and knows nothing of Agents.
 *
 * Open runs replay this code. `test/histories` holds runs that every release must still replay.
 */

import type { Payload } from "@codesoul-co/ditto";
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineUpdate,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type Activities,
  ANSWER_UPDATE,
  type Failed,
  isWaiting,
  POSITION_QUERY,
  type Position,
  type Run,
} from "./protocol.js";

const positionQuery = defineQuery<Position | undefined>(POSITION_QUERY);
const answerUpdate = defineUpdate<void, [turn: number, answer: Payload]>(ANSWER_UPDATE);

export async function dittoAgent(run: Run): Promise<Payload> {
  const { dittoAdvance } = proxyActivities<Activities>({
    // Temporal wants a limit. A lost worker is found by its heartbeat, a slow Node by `timeoutMs`.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: run.heartbeatTimeoutMs,
    retry: { initialInterval: "100 ms", maximumInterval: "10 s" },
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
  });
  let { position } = run;
  let failure: Failed | undefined;
  let isAnswering = false;

  async function advance(answer?: Payload): Promise<void> {
    const next = await dittoAdvance({ input: run.input, from: position, answer }).catch(rethrow);
    if (next.phase === "failed") failure = next;
    else position = next;
  }

  function checkTurn(turn: number, _answer: Payload): void {
    if (isAnswering || failure || !isWaiting(position?.phase) || position?.turn !== turn) {
      throw new Error(`The run does not wait for an answer at turn ${turn}`);
    }
  }

  /** The caller learns of an answer that does not fit, and the run waits as before. */
  async function takeAnswer(_turn: number, answer: Payload): Promise<void> {
    isAnswering = true;
    try {
      await advance(answer);
    } finally {
      isAnswering = false;
    }
  }

  setHandler(positionQuery, () => position);
  setHandler(answerUpdate, takeAnswer, { validator: checkTurn });

  const isHistoryLong = () => workflowInfo().continueAsNewSuggested;
  const canGoOn = () => failure !== undefined || !isWaiting(position?.phase) || isHistoryLong();
  const hasEnded = () => failure !== undefined || position?.phase === "completed";

  /** A cancellation ends the wait, but not before an answer that is being taken. */
  async function awaitTurn(): Promise<void> {
    try {
      await condition(() => !isAnswering && canGoOn());
    } catch (cancellation) {
      await CancellationScope.nonCancellable(() => condition(() => !isAnswering));
      throw cancellation;
    }
  }

  // A run that has come to its end keeps that outcome, even if it was cancelled meanwhile.
  while (true) {
    if (failure) {
      throw ApplicationFailure.nonRetryable(failure.message, failure.name, failure.details);
    }
    if (position?.phase === "completed") return position.data;
    await awaitTurn();
    // Another answer may have begun since the condition was met.
    if (isAnswering || hasEnded()) continue;
    if (isHistoryLong()) return continueAsNew<typeof dittoAgent>({ ...run, position });
    await advance();
  }
}

/** An activity that is lost while the run is being cancelled must not make that a failure. */
async function rethrow(error: unknown): Promise<never> {
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) await scope.cancelRequested;
  throw error;
}
