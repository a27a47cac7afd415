/** `@codesoul-co/ditto`: everything in the other entries. */

export type * from "./contracts/index.js";
export * from "./runtime/index.js";
export * from "./runtime/sandbox/index.js";
export * from "./worker/index.js";
export type * as Infer from "./worker/infer/index.js";

/** The version of the Node contracts that this package implements. */
export const NODE_API_VERSION = "2.0-rc.1";
