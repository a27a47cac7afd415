/** `@codesoul-co/ditto/worker/infer` */

export {};
