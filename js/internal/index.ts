/**
 * `@codesoul-co/ditto/internal`: the bridge, for the optional packages that share this addon, and
 * for tests of the boundary. It is not a public API and may change in any release.
 */

export { answerIn } from "../agent-answer.js";
export * from "../backends/hosted.js";
export { markedAsStrict } from "../backends/strict-memory.js";
export { collect } from "../body.js";
export {
  addon,
  core,
  type ExportFor,
  type NativeObject,
  nativeFunction,
  nativeObject,
  nativeTask,
} from "../bridge/index.js";
export { MAX_RESUMED_AT_ONCE } from "../bridge/wake.js";
export { denial } from "../denial.js";
export { ENV_ENTRY, parseEnvFile } from "../env-file.js";
export { defineError, RetrievalError } from "../errors.js";
export { unlessMissing } from "../optional-peer.js";
export * from "../redaction.js";
export { sizeOf } from "../size.js";
export { clone, deepFreeze } from "../values.js";
export { NO_THREADS } from "../worker/memory/no-threads.js";
