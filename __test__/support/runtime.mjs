import { createDitto, defineWorker, loadRuntimeConfig } from "@codesoul-co/ditto";

/** Built-in defaults, whatever the working directory and the environment hold. */
export const config = loadRuntimeConfig({});

export const worker = (nodes, options) => defineWorker({ type: "TEST", nodes, ...options });

/** A Runtime with one Worker, `w`, that has the given handlers. */
export function runtimeWith(nodes, options) {
  const runtime = createDitto({ config, ...options });
  runtime.register(worker(nodes), "w");
  return runtime;
}

/** A copy of a definition whose calls go through `execute(inner, node, input, context)`. */
export const wrap = (definition, execute) => ({
  ...definition,
  instantiate() {
    const inner = definition.instantiate();
    return { execute: (...values) => execute(inner, ...values) };
  },
});

export const echo = { "T.ECHO": async (input) => input };

/** A promise together with the functions that settle it. */
export function deferred() {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

/** Lets every pending microtask run. */
export const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

/** A validator for `assert.rejects` that accepts only this very value. */
export const same = (expected) => (actual) => actual === expected;

export function thrower(error) {
  return () => {
    throw error;
  };
}
