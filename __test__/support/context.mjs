import assert from "node:assert/strict";
import { ContextError } from "@codesoul-co/ditto/worker/context";

/** An item whose content is its id, unless one is given. */
export const item = (id, metadata, content = id) => ({
  id,
  content,
  ...(metadata && { metadata }),
});

/** A Context of items, where a string stands for a plain item. */
export const contextOf = (...items) => ({
  items: items.map((each) => (typeof each === "string" ? item(each) : each)),
});

export const ids = (context) => context.items.map(({ id }) => id);

/** A validator for `assert.rejects` and `assert.throws` that accepts only this `ContextError`. */
export const failure = (code, message) => (error) => {
  assert.ok(error instanceof ContextError, error);
  assert.deepEqual([error.name, error.code, error.message], ["ContextError", code, message]);
  return true;
};

export const invalid = (message) => failure("INVALID_INPUT", message);
export const invalidOutput = (message) => failure("INVALID_PROVIDER_OUTPUT", message);
export const oversized = (id) =>
  failure("INLINE_LIMIT_EXCEEDED", `Context item ${id} exceeds the inline byte limit`);
export const unsatisfiable = failure(
  "BUDGET_UNSATISFIABLE",
  "Protected Context items exceed the requested budget",
);
export const splitGroup = invalidOutput(
  "Provider removed protected Context or split a correlated tool group",
);
export const changedProtected = invalidOutput("Provider changed a protected Context item");

export function assertDeeplyFrozen(value) {
  if (typeof value !== "object" || value === null) return;
  assert.ok(Object.isFrozen(value));
  Object.values(value).forEach(assertDeeplyFrozen);
}
