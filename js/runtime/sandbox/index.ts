/** `@codesoul-co/ditto/runtime/sandbox` */

export {};
