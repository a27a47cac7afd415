// What the stages of a content task hand on, and the JSON Schemas of what the model writes.

import type { JsonObject } from "@codesoul-co/ditto/contracts";
import type { TaskRequest } from "../../task.ts";
import type { Mode } from "./modes.ts";

export interface Source {
  readonly id: string;
  /** The name of a UTF-8 file in the task's directory. */
  readonly file: string;
  readonly sha256: string;
}

export interface Request extends TaskRequest {
  readonly mode: Mode;
  /** Facts that the prose must have, letter for letter. */
  readonly anchors: readonly [string, string, string];
  readonly sources: readonly Source[];
}

/** A line that is not blank. The third line of the source `brief` has the id `brief:3`. */
export interface Block {
  readonly id: string;
  readonly line: number;
  readonly text: string;
}

export interface Snapshot extends Source {
  readonly text: string;
  /** The first is the source's title. */
  readonly blocks: readonly Block[];
}

export interface Material {
  readonly sources: readonly Snapshot[];
}

export interface Section {
  heading: string;
  text: string;
  citations: { blockId: string; quote: string }[];
}

export interface Draft {
  title: string;
  language: "zh-CN" | "en";
  sections: Section[];
}

export interface Review {
  approved: boolean;
  checks: { fidelity: boolean; coverage: boolean; transformation: boolean; citations: boolean };
  issues: string[];
}

export interface Delivery {
  /** Within the task's directory. The files are named relative to it. */
  readonly folder: string;
  readonly files: readonly { file: string; sha256: string; bytes: number }[];
}

export interface Report {
  readonly taskId: string;
  readonly mode: Mode;
  readonly draft: Draft;
  readonly review: Review;
  readonly delivery: Delivery;
}

const string = { type: "string" };
const boolean = { type: "boolean" };
const listOf = (items: JsonObject) => ({ type: "array", items });

export const objectOf = (properties: JsonObject) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

export const draftSchema = objectOf({
  title: string,
  language: { type: "string", enum: ["zh-CN", "en"] },
  sections: listOf(
    objectOf({
      heading: string,
      text: string,
      citations: listOf(objectOf({ blockId: string, quote: string })),
    }),
  ),
});

export const reviewSchema = objectOf({
  approved: boolean,
  checks: objectOf({
    fidelity: boolean,
    coverage: boolean,
    transformation: boolean,
    citations: boolean,
  }),
  issues: listOf(string),
});
