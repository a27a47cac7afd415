/** What the routes of `ditto studio` answer, and the app reads. */

import type { RecordedBoundary, RunSummary } from "../../backends/runs/types.js";
import type { JsonObject, JsonValue } from "../../contracts/index.js";
import type { Problem } from "../problems.js";
import type { Outline } from "../report/outline.js";
import type { Chart, JudgedCall, Recording } from "../report/recording.js";

export type { Outline, Problem };

export interface FileState {
  /** As the command was given it. */
  readonly file: string;
  /** Tells it from another project's file of that name, which may be at this address next. */
  readonly path: string;
  /** Changes with the file's path and bytes. A write must name the one that it replaces. */
  readonly revision: string;
  /** With its BOM and its line ends. Absent if the file is missing or `unreadable`. */
  readonly text?: string;
  readonly unreadable?: string;
  /** Of the Agent that new runs use: the last version of the file that could be served. */
  readonly agentId?: string | undefined;
  /** Why this version is not served. */
  readonly unserved?: string | undefined;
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

export interface ListedRun extends RunSummary {
  /** The start of its input, or of the `message` in that. */
  readonly title: string;
  /** The `thread` in its input, which makes it a turn of a chat. */
  readonly thread?: string | undefined;
}

export interface RunList {
  readonly runs: readonly ListedRun[];
  readonly next?: string | undefined;
}

/** What a client lacks of a run. It comes packed, as in a report. */
export interface RunUpdate {
  readonly run: Recording["run"];
  /** Absent if the client has the one of this `revision`. */
  readonly chart?: Chart | undefined;
  readonly calls: Tail<JudgedCall>;
  readonly boundaries: Tail<RecordedBoundary>;
  /** Whether new runs have another definition. */
  readonly isOutdated: boolean;
  /** The query of the next request. */
  readonly known: {
    readonly revision: string;
    readonly state: string;
    /** The place in the journal up to which the calls are `settled`, and their number. */
    readonly calls: number;
    readonly settled: number;
    readonly boundaries: number;
  };
}

/** The items that follow the settled ones of earlier answers. The first `settled` will not change. */
export interface Tail<Item> {
  readonly items: readonly Item[];
  readonly settled: number;
}
