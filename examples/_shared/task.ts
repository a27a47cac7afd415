// A task is a Loop plan in stages. Memory is the record: a stage's value is committed there before
// the next stage starts, and is never worked out again. Redis holds a working copy, which may expire.

import type { ContextItem, ContextScope, JsonValue } from "@codesoul-co/ditto/contracts";
import {
  type DittoRuntime,
  type GraphPlan,
  graph,
  graphStep,
  type LoopPlanDefinition,
  loop,
  type ModelSelection,
  stateDigest,
} from "@codesoul-co/ditto/runtime";
import type { SampleInput, SampleOutput } from "@codesoul-co/ditto/worker/infer";
import { hasCode } from "./files.ts";
import { outputOf } from "./steps.ts";

/** JSON that never changes. Other input is another task, with another id. */
export interface TaskRequest {
  readonly id: string;
  readonly tenant: string;
}

export interface TaskInput<Request> {
  readonly request: Request;
  readonly model: ModelSelection;
}

export interface TaskOptions<Stage extends string = string> {
  readonly signal?: AbortSignal;
  /** Ends the run once this stage is committed. The next run goes on from there. */
  readonly stopAfter?: Stage | undefined;
}

export type TaskRuntime = Pick<DittoRuntime, "loop"> | Pick<DittoRuntime, "run">;

export interface Checkpoint {
  readonly status: "checkpoint";
}

export type TaskLoop<Request, Result> = LoopPlanDefinition<
  TaskInput<Request> & Pick<TaskOptions, "stopAfter">,
  Result | Checkpoint
>;

type Question = Omit<SampleInput, "model" | "messages"> & { readonly system: string };

interface Commit {
  readonly fingerprint: string;
  readonly value: unknown;
}

const recall = graph<string>("recall").node("found", "MEMORY.GET", [], (key) => ({ keys: [key] }));

const commit = graph<{ key: string; content: Commit }>("commit").node(
  "written",
  "MEMORY.WRITE",
  [],
  (memory) => ({ memories: [memory] }),
);

const update = graph<{ scope: ContextScope; add: ContextItem[] }>("update-context").node(
  "context",
  "CONTEXT.UPDATE",
  [],
  (input) => input,
);

const rebuild = graph<{ scope: ContextScope; sources: ContextItem[] }>("rebuild-context").node(
  "context",
  "CONTEXT.LOAD",
  [],
  (input) => input,
);

const ask = graph<Question & { scope: ContextScope; model: ModelSelection; stages: string[] }>(
  "ask",
)
  .node("context", "CONTEXT.LOAD", [], ({ scope }) => ({ scope }))
  .node("reply", "INFER.REASONING.SAMPLE", ["context"], (input, { context }) => {
    const { scope, stages, system, ...settings } = input;
    const items = context.items.filter(({ id }) => stages.includes(id));
    const state = Object.fromEntries(items.map(({ id, content }) => [id, content]));
    return {
      ...settings,
      messages: [
        { role: "system", content: system },
        { role: "user", content: JSON.stringify(state) },
      ],
    };
  });

/** Thrown through the plan at `stopAfter`. */
class Stopped extends Error {}

export class Task<Request extends TaskRequest> {
  readonly request: Request;
  /** `<kind>:<tenant>:<id>`: the Context's session, and the start of each key in Memory. */
  readonly name: string;
  readonly #model: ModelSelection;
  readonly #stopAfter: string | undefined;
  readonly #scope: ContextScope;
  readonly #committed: ContextItem[] = [];

  constructor(kind: string, { request, model }: TaskInput<Request>, stopAfter?: string) {
    for (const field of ["tenant", "id"] as const) {
      if (typeof request[field] !== "string" || !/^[\w-]{1,64}$/.test(request[field])) {
        throw new Error(`request.${field} must be 1 to 64 letters, digits, _ and -`);
      }
    }
    this.request = request;
    this.name = `${kind}:${request.tenant}:${request.id}`;
    this.#model = model;
    this.#stopAfter = stopAfter;
    this.#scope = { sessionId: this.name };
  }

  /**
   * Gives the committed value of a stage, and runs `work` for it if there is none. A crash can come
   * between the work and its commit, so its effects must bear repeating. The value must be JSON.
   * `shown` picks the part of it that goes into the Context, for the model to see.
   */
  *stage<T>(stage: string, work: () => GraphPlan<T>, shown?: (value: T) => unknown): GraphPlan<T> {
    const key = `${this.name}:${stage}`;
    const fingerprint = stateDigest(this.request);
    let [record] = outputOf((yield* graphStep(recall, key)).found);
    if (!record) {
      const content = { fingerprint, value: yield* work() };
      [record] = outputOf((yield* graphStep(commit, { key, content })).written);
    }
    const saved = record?.content as Commit;
    if (saved.fingerprint !== fingerprint) {
      throw new Error(`The request of ${this.name} has changed. Give it a new id`);
    }

    const value = saved.value as T;
    const content = (shown ? shown(value) : value) as JsonValue;
    const item = { id: stage, content, source: { uri: `memory:${key}` } };
    this.#committed.push(item);
    yield* this.#withContext(() => graphStep(update, { scope: this.#scope, add: [item] }));
    if (stage === this.#stopAfter) throw new Stopped();
    return value;
  }

  /** A stage whose value is at hand. */
  record<T>(stage: string, value: T): GraphPlan<T> {
    // biome-ignore lint/correctness/useYield: there is no Graph to run.
    return this.stage(stage, function* () {
      return value;
    });
  }

  /** One model call. Its user message is the Context: a JSON object of the stages so far. */
  *ask(question: Question): GraphPlan<SampleOutput> {
    const stages = this.#committed.map(({ id }) => id);
    const input = { ...question, scope: this.#scope, model: this.#model, stages };
    return outputOf((yield* this.#withContext(() => graphStep(ask, input))).reply);
  }

  /** A Context that has expired is rebuilt. Any other failure of Redis ends the run. */
  *#withContext<T>(step: () => GraphPlan<T>): GraphPlan<T> {
    try {
      return yield* step();
    } catch (error) {
      if (!hasCode(error, "CONTEXT_NOT_FOUND")) throw error;
      yield* graphStep(rebuild, { scope: this.#scope, sources: this.#committed });
      return yield* step();
    }
  }
}

/** The Loop of a kind of task. It commits the request as the stage `input`, then runs `stages`. */
export function taskLoop<Request extends TaskRequest, Result>(
  kind: string,
  stages: (task: Task<Request>) => GraphPlan<Result>,
): TaskLoop<Request, Result> {
  return loop({
    id: kind,
    maxIterations: 1024,
    *plan(input: Parameters<TaskLoop<Request, Result>["plan"]>[0]) {
      const task = new Task(kind, input, input.stopAfter);
      try {
        yield* task.record("input", input.request);
        return yield* stages(task);
      } catch (error) {
        if (error instanceof Stopped) return { status: "checkpoint" } as const;
        throw error;
      }
    },
  });
}

/** Starts a task, or resumes it from what Memory holds. */
export async function runTask<Request, Result>(
  runtime: TaskRuntime,
  definition: TaskLoop<Request, Result>,
  input: TaskInput<Request>,
  { stopAfter, ...options }: TaskOptions = {},
): Promise<Result | Checkpoint> {
  if ("loop" in runtime) return await runtime.loop(definition, { ...input, stopAfter }, options);

  // A plan only yields requests for Graphs, so a host that lends no more than `run` can serve it.
  const plan = definition.plan({ ...input, stopAfter });
  let step = plan.next();
  while (!step.done) {
    step = await runtime.run(step.value.graph, step.value.input, options).then(
      (outputs) => plan.next(outputs),
      (error) => plan.throw(error),
    );
  }
  return step.value;
}
