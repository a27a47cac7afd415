/** Durable runs. The rules are in `src/runs`. */

import { core, nativeObject } from "../../bridge/index.js";
import { defineError } from "../../errors.js";
import { type NativeRuns, runStoreOf } from "./store.js";
import type { ReplayDifference, RunStore, RunStoreErrorCode } from "./types.js";

export type * from "./types.js";

/** The store refused what it was asked. The run is as it was. */
export class RunStoreError extends Error {
  override readonly name = "RunStoreError";
  readonly code: RunStoreErrorCode;
  /** Why the run cannot go on under a changed definition. */
  declare readonly difference?: ReplayDifference;

  constructor(code: RunStoreErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

defineError("RunStoreError", RunStoreError, (message, code, detail) =>
  Object.assign(new RunStoreError(code as RunStoreErrorCode, message), detail),
);

/** Native I/O finds its way back to the host through any object, which is all that `anchor` is. */
const open = nativeObject<[path: string, anchor: object], NativeRuns>(core.runs.open);

/**
 * Opens the file, or creates it in a directory that exists. Throws if it is corrupt or of a newer
 * version. A new file can be read by its owner alone.
 */
export function openRunStore(path: string): RunStore {
  const { release: _, ...native } = open(path, {});
  return runStoreOf(native);
}
