/** `@codesoul-co/ditto/worker/memory` */

export {};
