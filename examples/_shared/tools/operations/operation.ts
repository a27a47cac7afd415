// What each of the ten examples consists of.

import type { JsonObject, JsonValue, ToolEffect } from "@codesoul-co/ditto/contracts";
import type { Sandbox } from "@codesoul-co/ditto/runtime/sandbox";
import { z } from "zod";
import type { Targets } from "./targets/index.ts";

export interface Example extends Omit<Request, "id" | "tenant"> {
  /** All of these are offered to the model. */
  readonly operations: readonly Operation[];
  /** The one tool that may run, and those of its arguments that are fixed. The model never sees it. */
  readonly approval: Plan;
}

export interface Request {
  readonly id: string;
  readonly tenant: string;
  readonly mode: string;
  readonly instruction: string;
  /** What the model completes the arguments from. */
  readonly facts: JsonObject;
}

export const Plan = z.object({ tool: z.string(), arguments: z.record(z.string(), z.unknown()) });
export type Plan = z.infer<typeof Plan>;

export interface Operation<Args = unknown, Value extends JsonValue = JsonValue> {
  readonly name: string;
  readonly description: string;
  readonly effects: readonly ToolEffect[];
  readonly parameters: z.ZodType<Args>;
  /** Runs again after a crash, so it must not repeat an effect that it already had. */
  act(args: Args, scene: Scene): Promise<Value>;
  /** Checks the outcome, and gives the evidence or throws. */
  verify(value: Value, args: Args, scene: Scene): Promise<JsonObject>;
}

/** What an operation may use. */
export interface Scene {
  readonly directory: string;
  readonly request: Request;
  readonly targets: Targets;
  readonly sandbox: Sandbox;
  readonly signal: AbortSignal;
  /** The path of a file that is kept beside `operation.json`. */
  artifact(name: string): string;
}

/** Lets TypeScript infer the arguments from `parameters`, and the value from `act`. */
export const operation = <Args, Value extends JsonValue>(definition: Operation<Args, Value>) =>
  definition;
