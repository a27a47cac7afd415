/** What the routes of `ditto studio` answer, and the app reads. */

import type { JsonObject, JsonValue } from "../../contracts/index.js";
import type { Problem } from "../problems.js";
import type { Outline } from "../report/outline.js";

export type { Outline, Problem };

export interface FileState {
  /** As the command was given it. */
  readonly file: string;
  /** Changes with the file's bytes. A write must name the one that it replaces. */
  readonly revision: string;
  /** With its BOM and its line ends. Absent if the file is missing or `unreadable`. */
  readonly text?: string;
  readonly unreadable?: string;
  /** Of the Agent that new runs use: the last version of the file that could be served. */
  readonly agentId?: string;
  /** Why this version is not served. */
  readonly unserved?: string;
}

export interface Check {
  readonly problems: readonly Problem[];
  /** Present if the definition compiles. */
  readonly outline?: Outline;
}

export interface Library {
  readonly nodeTypes: readonly string[];
  readonly tools: readonly {
    readonly name: string;
    readonly description?: string | undefined;
    readonly inputSchema: JsonObject;
  }[];
  /** Those of the MCP file. */
  readonly servers: readonly string[];
  /** The configured one, which the assistant asks. */
  readonly model?: { readonly provider?: string; readonly model: string } | undefined;
}

export interface Proposal {
  /** What the model says of its change, or its whole answer if it made none. */
  readonly summary: string;
  readonly definition?: JsonValue;
  /** What is still wrong with `definition`. */
  readonly problems: readonly Problem[];
}
