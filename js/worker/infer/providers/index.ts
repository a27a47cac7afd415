/** `@codesoul-co/ditto/worker/infer/providers` */

export {};
