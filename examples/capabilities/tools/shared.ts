// The Loop of all ten examples. What differs between them is in their tools.

import type { JsonObject, JsonValue } from "@codesoul-co/ditto/contracts";
import type { DittoRuntime } from "@codesoul-co/ditto/runtime";
import type { ActionDescriptor } from "@codesoul-co/ditto/worker/infer";
import { callTool } from "../../_shared/steps.ts";
import {
  runTask,
  type Task,
  type TaskInput,
  type TaskOptions,
  taskLoop,
} from "../../_shared/task.ts";
import type { Plan, Request } from "../../_shared/tools/operations/operation.ts";

export const stages = ["plan", "receipt"] as const;

interface Receipt {
  readonly value: JsonValue;
  readonly evidence: JsonObject;
}

export interface Report extends Receipt {
  readonly operationId: string;
  readonly tool: string;
  readonly plan: Plan;
  readonly verified: true;
}

const SYSTEM =
  "Carry out input.instruction with exactly one tool call. Take its arguments from input.facts.";

export const runOperationLoop = taskLoop("operations", function* (task: Task<Request>) {
  const operationId = task.name;

  const plan = yield* task.stage("plan", function* () {
    const actions = yield* callTool<ActionDescriptor[]>(operationId, "operation_list");
    const reply = yield* task.ask({ system: SYSTEM, actions });
    const [call, ...more] = reply.actionRequests ?? [];
    if (reply.finishReason !== "action_request" || !call || more.length > 0) {
      throw new Error("The model did not make exactly one complete tool call");
    }
    const proposed = { tool: call.name, arguments: call.arguments };
    return yield* callTool<Plan>(operationId, "operation_authorize", proposed);
  });

  const receipt = yield* task.stage("receipt", () =>
    callTool<Receipt>(operationId, plan.tool, plan.arguments),
  );

  const report: Report = { operationId, tool: plan.tool, ...receipt, plan, verified: true };
  return yield* task.stage("report", () =>
    callTool<Report>(operationId, "operation_publish", report),
  );
});

/** Starts a task or resumes it, on a Runtime that has the task's `operationTools`. */
export const runOperation = (
  runtime: Pick<DittoRuntime, "loop">,
  input: TaskInput<Request>,
  options?: TaskOptions<(typeof stages)[number]>,
) => runTask(runtime, runOperationLoop, input, options);
