/** `@codesoul-co/ditto/worker/interaction` */

export {};
