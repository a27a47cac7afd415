/** `@codesoul-co/ditto/worker/context` */

export { ContextError } from "../../errors.js";
export * from "./client.js";
export type * from "./contracts.js";
export * from "./nodes.js";
export * from "./parts.js";
export * from "./rag.js";
export type * from "./services.js";
export * from "./stores.js";
export * from "./validators.js";
