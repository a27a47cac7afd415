/** `@codesoul-co/ditto/runtime/sandbox` */

export { PermissionDeniedError } from "../../errors.js";
export { createLocalSandboxExecutor, type LocalSandboxExecutorOptions } from "./local-executor.js";
export {
  type PermissionKind,
  Sandbox,
  type SandboxCommand,
  type SandboxExecutor,
  type SandboxPolicy,
} from "./sandbox.js";
