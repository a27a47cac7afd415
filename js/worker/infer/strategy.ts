/** What a reasoning strategy of the application's own is given. */

import type { DeliberateInput, DeliberateOutput, TrajectoryInput } from "./contracts.js";
import type { DeliberationMode, Message, ReasoningStep, SampleOutput } from "./types.js";

/** Resolves to the trajectory's result, which must be an assistant message. */
export type TrajectoryStrategy = (context: StrategyContext) => Promise<Message>;

/** What is recorded on a model call's step. */
export interface StepTrace {
  /** Ids of earlier steps. */
  parentIds?: string[];
  summary?: string;
}

/**
 * The functions need no `this`. Once a budget is spent, `sample` and `deliberate` reject with the
 * message `max_steps` or `max_tokens`; letting that through gives a partial result.
 */
export interface StrategyContext {
  /** The request, with the defaults merged in. */
  readonly input: TrajectoryInput;
  /** The objective and the reference material, if any, then the request's messages. */
  readonly messages: Message[];
  readonly signal: AbortSignal;
  /** One model call with exactly these messages. */
  sample(messages: Message[], trace?: StepTrace): Promise<SampleOutput & { stepId: string }>;
  /** One judging call. */
  deliberate(
    candidates: DeliberateInput["candidates"],
    mode: DeliberationMode,
    options?: StepTrace & { selectCount?: number },
  ): Promise<DeliberateOutput & { stepId: string }>;
  /** Records a step, at no cost to the budgets. */
  step(step: Omit<ReasoningStep, "id" | "index">): ReasoningStep;
}
