/** The ReAct flow. This runs its steps as Graphs; `src/flows/react` decides which. */

import { Deadline } from "../abort/deadline.js";
import { core, nativeTask } from "../bridge/index.js";
import type { NodeType, Observation } from "../contracts/index.js";
import type {
  ActionRequest,
  Message,
  ModelErrorDetails,
  SampleInput,
  SampleOutput,
  Usage,
} from "../worker/infer/types.js";
import type { ApprovalOptions } from "./checkpoint.js";
import type { RuntimeConfig } from "./config.js";
import { ExecutionGraph, graph } from "./graph.js";
import { IS_GUARDED, type MarkedTask } from "./program.js";
import type { DittoRuntime } from "./runtime.js";

export interface ReactFlowInput extends Omit<SampleInput, "reportMistakes" | "patient"> {
  constraints?: {
    /** Model calls. Defaults to `config.maxTurns`. */
    maxSteps?: number;
    /** Actions in the whole flow. Defaults to `config.react.maxActionCalls`, else 16. */
    maxActionCalls?: number;
    maxTotalTokens?: number;
    /** It can only shorten the deadline. */
    timeoutMs?: number;
  };
}

export interface ReactFlowResult {
  /** The last assistant message. */
  result: Message;
  samples: SampleOutput[];
  observations: Observation[];
  /** Those still open. One that was running at an abort is listed, and may have taken effect. */
  actionRequests: ActionRequest[];
  status: "completed" | "partial" | "failed";
  stopReason:
    | "completed"
    | "max_steps"
    | "max_action_calls"
    | "max_tokens"
    | "timeout"
    | "cancelled"
    | "dependency_failed"
    | "error";
  usage: Usage;
  /** By `workers.infer.prices`. It is absent when unknown. */
  cost?: number;
  error?: { code: string; message: string } & ModelErrorDetails;
}

interface ReactFlowOptions extends Pick<ApprovalOptions, "onApproval"> {
  /** The id of each step's Graph. Defaults to `react`. */
  readonly graphId?: string;
  readonly signal?: AbortSignal;
  /** The deadline of the whole flow. Defaults to `config.timeoutMs`. */
  readonly timeoutMs?: number;
}

type ReactRuntime = Pick<DittoRuntime, "run" | "services">;

const react = nativeTask<
  (
    run: ReactRun,
    input: ReactFlowInput,
    config: RuntimeConfig,
    timeoutMs: number | undefined,
  ) => Promise<ReactFlowResult>
>(core.flows.react);

/**
 * Alternates a model call with the actions that it asks for, until it asks for none.
 * It rejects only for bad input; any other ending is in `stopReason`.
 */
export async function runReactFlow(
  runtime: ReactRuntime,
  input: ReactFlowInput,
  options: ReactFlowOptions = {},
): Promise<ReactFlowResult> {
  const run = new ReactRun(runtime, options);
  try {
    return await react(run, input, runtime.services.config, options.timeoutMs);
  } finally {
    run.end();
  }
}

class ReactRun extends Deadline {
  readonly #runtime: ReactRuntime;
  readonly #graphId: string;
  readonly #hooks: ApprovalOptions;
  readonly #graphs = new Map<string, ExecutionGraph<unknown, Record<string, unknown>>>();

  constructor(runtime: ReactRuntime, { graphId, signal, onApproval }: ReactFlowOptions) {
    super(signal);
    this.#runtime = runtime;
    this.#graphId = graphId ?? "react";
    this.#hooks = onApproval ? { onApproval } : {};
  }

  checkGraphId(): void {
    graph(this.#graphId);
  }

  step(id: string, node: NodeType, input: unknown): Promise<object> {
    const key = `${id} ${node}`;
    const task: MarkedTask = {
      id,
      node,
      dependencies: [],
      bind: (value) => value,
      [IS_GUARDED]: true,
    };
    const oneNode = this.#graphs.get(key) ?? ExecutionGraph.fromTasks(this.#graphId, [task]);
    this.#graphs.set(key, oneNode);
    const options = { ...this.#hooks, signal: this.signal };
    return this.race(() => this.#runtime.run(oneNode, input, options));
  }
}
