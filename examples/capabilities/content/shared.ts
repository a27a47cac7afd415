// The plan of all seven tasks: material, draft, review, report.

import type { JsonObject } from "@codesoul-co/ditto/contracts";
import type { GraphPlan } from "@codesoul-co/ditto/runtime";
import { callTool } from "../../_shared/steps.ts";
import {
  runTask,
  type Task,
  type TaskInput,
  type TaskOptions,
  type TaskRuntime,
  taskLoop,
} from "../../_shared/task.ts";
import {
  type Delivery,
  type Draft,
  draftSchema,
  type Material,
  type Report,
  type Request,
  type Review,
  reviewSchema,
} from "../../_shared/tools/content/contracts.ts";
import { evidenceFor, originalOf } from "../../_shared/tools/content/material.ts";
import type { Mode } from "../../_shared/tools/content/modes.ts";
import {
  validateDraft,
  validateRequest,
  validateReview,
} from "../../_shared/tools/content/validate.ts";
import { reviewerPrompt, writerPrompt } from "./prompts.ts";

export const stages = ["material", "draft", "review"] as const;
export type Stage = (typeof stages)[number];

export const contentLoop = taskLoop("content", function* (task: Task<Request>): GraphPlan<Report> {
  const { request } = task;
  const { id: taskId, mode } = request;

  const material = yield* task.stage(
    "material",
    () => callTool<Material>(`${task.name}:read`, "content_read"),
    (all) => evidenceFor(request, all).flatMap(({ blocks }) => blocks),
  );

  const draft = yield* task.stage("draft", function* () {
    const written = yield* askFor<Draft>(task, "draft", draftSchema, writerPrompt(mode));
    const whole = mode === "expand" ? withLead(material, written) : written;
    validateDraft(request, material, whole);
    return whole;
  });

  const review = yield* task.stage("review", function* () {
    const verdict = yield* askFor<Review>(task, "review", reviewSchema, reviewerPrompt(mode));
    validateReview(verdict);
    return verdict;
  });

  // Outside a stage, so that every run checks the files and fills in any that are missing.
  const publication = { material, draft, review };
  const delivery = yield* callTool<Delivery>(
    `${task.name}:publish`,
    "content_publish",
    publication,
  );
  return yield* task.record("report", { taskId, mode, draft, review, delivery });
});

/** SAMPLE fails on a reply that was cut off, or that does not satisfy the schema. */
function* askFor<T>(task: Task<Request>, name: string, schema: JsonObject, system: string) {
  const { finishReason, structuredContent } = yield* task.ask({
    system,
    outputFormat: { name, schema, strict: true },
    generation: { maxTokens: 8192 },
  });
  if (finishReason !== "stop") throw new Error(`The model ended with ${finishReason}`);
  return structuredContent as T;
}

/** The lead comes from the snapshot, so the model has no way to change it. */
function withLead(material: Material, draft: Draft): Draft {
  const { id: blockId, text } = originalOf(material).lead;
  const lead = { heading: "Introduction", text, citations: [{ blockId, quote: text }] };
  return { ...draft, sections: [lead, ...draft.sections] };
}

/** Makes the `run` function of one mode's entry. */
export const runnerOf =
  (mode: Mode) =>
  async (runtime: TaskRuntime, input: TaskInput<Request>, options?: TaskOptions<Stage>) => {
    if (input.request.mode !== mode) {
      throw new Error(`This entry runs ${mode}, and the request is for ${input.request.mode}`);
    }
    validateRequest(input.request);
    return await runTask(runtime, contentLoop, input, options);
  };
