/**
 * `@codesoul-co/ditto/internal`: the bridge, for the optional packages that share this addon, and
 * for tests of the boundary. It is not a public API and may change in any release.
 */

export {
  addon,
  core,
  type ExportFor,
  type NativeObject,
  nativeFunction,
  nativeObject,
  nativeTask,
} from "../bridge/index.js";
<<<<<<< HEAD
export { defineError, RetrievalError } from "../errors.js";
=======
export { ENV_ENTRY, IS_ASSIGNMENT, parseEnvFile } from "../env-file.js";
export { defineError } from "../errors.js";
>>>>>>> cd51c87 (Connect a program or the command to an MCP file as editors save it, with either official SDK)
export { clone, deepFreeze } from "../values.js";
