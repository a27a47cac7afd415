/** Every error class of the package, and the one place where the core's errors become instances. */

import type { ModelErrorDetails, Usage } from "./worker/infer/types.js";

/** No registered Worker exposes the Node, or all that do are paused or full. */
export class NoWorkerAvailableError extends Error {
  override readonly name = "NoWorkerAvailableError";
  readonly node: string;

  /** Why a Runtime that lets calls wait would not let this one. */
  declare readonly reason?: "queue_full" | "deadlock";

  constructor(node: string, reason?: "queue_full" | "deadlock") {
    const because = {
      queue_full: "too many calls are waiting",
      deadlock: "its callers hold every slot",
    };
    super(`No available Worker implements ${node}${reason ? `: ${because[reason]}` : ""}`);
    this.node = node;
    if (reason) this.reason = reason;
  }
}

/** The Sandbox policy does not grant `permission`. */
export class PermissionDeniedError extends Error {
  override readonly name = "PermissionDeniedError";

  constructor(permission: string) {
    super(`Permission denied: ${permission}`);
  }
}

class CodedError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A failure of the CONTEXT Worker, or of a service that it uses. */
export class ContextError extends CodedError {
  override readonly name = "ContextError";
}

/** What a store throws to have its code and message reported by the MEMORY Worker. */
export class MemoryError extends CodedError {
  override readonly name = "MemoryError";
}

/** What a provider throws to have its code and message reported by `RETRIEVAL.SEARCH`. */
export class RetrievalError extends CodedError {
  override readonly name = "RetrievalError";
}

/** A failure of the INFER Worker or of a model provider. Recognise it by `name` and `code`. */
export class InferError extends CodedError {
  override readonly name = "InferError";
  /** The HTTP status, with the code `PROVIDER_HTTP_ERROR`. */
  declare readonly status?: number;
  declare readonly category?: ModelErrorDetails["category"];
  declare readonly retryAfterMs?: number;
  declare readonly vendor?: ModelErrorDetails["vendor"];
  /** What the vendor counted for a reply that could not be used. */
  declare readonly usage?: Usage;
}

/** The class, message, code and detail of a `Raised` in `src/error.rs`. */
export type RaisedFields = [kind: string, message: string, code: string | undefined, detail: never];

type Factory = (message: string, code: string, detail: never) => Error;

const classes = new Map<
  string,
  { type: abstract new (...values: never[]) => Error; make: Factory }
>();

/** Lets the core raise `type` under `name`, and recognise it when a host throws it. */
export function defineError(
  name: string,
  type: abstract new (...values: never[]) => Error,
  make: Factory,
): void {
  classes.set(name, { type, make });
}

for (const [name, type] of Object.entries({
  ContextError,
  MemoryError,
  RetrievalError,
  InferError,
})) {
  defineError(name, type, (message, code, detail) =>
    Object.assign(new type(code, message), detail),
  );
}
for (const [name, type] of Object.entries({ PermissionDeniedError, NoWorkerAvailableError })) {
  defineError(name, type, (subject) => new type(subject));
}

const builtIn: Record<string, ErrorConstructor | undefined> = {
  Error,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
};

/** Builds an error that the core raised. An unknown class gives an `Error` of that `name`. */
export function raise(...[kind, message, code, detail]: RaisedFields): Error {
  const known = classes.get(kind);
  if (known) return known.make(message, code as string, detail);
  const error = new (builtIn[kind] ?? Error)(message);
  if (error.name !== kind) error.name = kind;
  return code === undefined ? error : Object.assign(error, { code });
}

/** The class, name, message and code of a thrown `Error`; nothing for any other value. */
export function errorFields(thrown: unknown): unknown[] {
  // The tag also finds errors from another realm, where `instanceof` does not.
  if (!(thrown instanceof Error) && Object.prototype.toString.call(thrown) !== "[object Error]")
    return [];
  const { name, message, code } = thrown as Error & { code?: unknown };
  const known = [...classes].find(([, { type }]) => thrown instanceof type);
  return [known?.[0] ?? "Error", name, message, code];
}
