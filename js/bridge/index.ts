/**
 * The core's exports (`src/binding/exports`) as JavaScript functions.
 *
 * Arguments cross as they are: primitives by value, everything else by identity. The type given
 * for an export is our word for what the Rust side does, and the tests hold it to that.
 */

import { addon } from "./addon.js";
import { Scope } from "./driver.js";
import { enter, Operation } from "./entry.js";
import { logFilter } from "./log.js";

export { Abandonment, type Watch } from "./abandonment.js";
export { addon, enter, Operation };

type AnyFunction = (...values: never[]) => unknown;

/** Looks an export up on first use, which keeps importing the package quick. */
function exported(name: string): () => number {
  let number: number | undefined;
  return () => {
    number ??= addon.findExport(name);
    return number;
  };
}

/** A synchronous export (`Function::new`). */
export function nativeFunction<F extends AnyFunction>(name: string): F {
  const target = exported(name);
  return ((...values: unknown[]) =>
    new Scope().call(Operation.CallExport, target(), values)) as never;
}

/** An asynchronous export (`Function::task`). It never throws, only rejects. */
export function nativeTask<F extends (...values: never[]) => Promise<unknown>>(name: string): F {
  const target = exported(name);
  return ((...values: unknown[]) =>
    new Scope().start(Operation.CallExport, target(), values)) as never;
}

/** An object of Rust closures. They work until `release`, or until all of them are collected. */
export type NativeObject<T> = T & { release(): void };

/**
 * A synchronous export that returns an object of closures, which share one scope.
 *
 * Collection frees the Rust side only after a turn of the event loop, so `release` whatever is
 * made per call.
 */
export function nativeObject<Values extends unknown[], T extends object>(
  name: string,
): (...values: Values) => NativeObject<T> {
  const target = exported(name);
  return (...values) => {
    const scope = new Scope();
    let open = true;
    const release = () => {
      if (open) scope.leave();
      open = false;
    };
    scope.enter();
    try {
      const object = scope.call(Operation.CallExport, target(), values) as NativeObject<T>;
      object.release = release;
      return object;
    } catch (error) {
      release();
      throw error;
    }
  };
}

if (logFilter) {
  try {
    nativeFunction<(filter: string) => void>("log.start")(logFilter);
  } catch (error) {
    // A mistake in the log's settings is no reason to stop the application.
    process.emitWarning(error as Error);
  }
}
