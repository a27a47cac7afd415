/** `@codesoul-co/ditto/worker/memory`: durable records, kept in the application's own store. */

export { MemoryError } from "../../errors.js";
export type * from "./contracts.js";
export type * from "./store.js";
export * from "./threads.js";
export * from "./worker.js";
