/** `@codesoul-co/ditto/runtime` */

export {};
