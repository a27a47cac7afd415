/** `@codesoul-co/ditto/worker/context` */

export {};
