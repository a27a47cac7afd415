import assert from "node:assert/strict";
import { RetrievalError } from "@codesoul-co/ditto-retrieval";

export const target = Object.freeze({ name: "docs" });

/** A valid request, frozen so that any change to it fails the test. */
export const request = (content = "query", rest = {}) =>
  Object.freeze({ query: Object.freeze({ content }), target, ...rest });

export const candidate = (id, rest = {}) => ({ id, content: `text ${id}`, ...rest });

/** A provider that answers with `candidates`, and keeps the `[input, context]` of each call. */
export function backend(candidates = [], rest = {}) {
  return {
    calls: [],
    async search(input, context) {
      this.calls.push([input, context]);
      return { candidates, target: input.target, ...rest };
    },
  };
}

/** An embedding provider that answers with `vectorOf(content)`, and keeps each input. */
export function embedder(vectorOf) {
  return {
    inputs: [],
    async embed(input) {
      this.inputs.push(input);
      return input.contents.map(vectorOf);
    },
  };
}

/** For `assert.throws` and `assert.rejects`. `code` goes without its prefix. */
export const failure = (code, message) => (error) => {
  assert.ok(error instanceof RetrievalError, error);
  assert.deepEqual([error.code, error.message], [`RETRIEVAL_${code}`, message]);
  return true;
};

export const invalidInput = (message) => failure("INVALID_INPUT", message);
export const LIMIT = "limit must be an integer in 1..10000";
export const INVALID_OUTPUT = [
  "INVALID_BACKEND_OUTPUT",
  "Retrieval backend returned an invalid result",
];

/** For `assert.rejects`: the very same value. */
export const itself = (expected) => (thrown) => thrown === expected;
