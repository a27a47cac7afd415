/** `@codesoul-co/ditto/runtime` */

export * from "./config.js";
export * from "./services.js";
