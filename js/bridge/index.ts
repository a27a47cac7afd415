/**
 * The core's exports (`src/binding/exports`) as JavaScript functions.
 *
 * Arguments cross as they are: primitives by value, everything else by identity. Each use states
 * the types of the host values, and the compiler holds that to the Rust signature.
 */

import { addon } from "./addon.js";
import { Scope } from "./driver.js";
import { enter } from "./entry.js";
import type { ExportFor } from "./export.js";
import { core, Operation } from "./generated.js";
import { logFilter } from "./log.js";

export { Completion } from "./driver.js";
export { type Finalizer, FinalizerPool } from "./finalizers.js";
export * from "./generated.js";
export { addon, type ExportFor, enter };

type AnyFunction = (...values: never) => unknown;

/** A synchronous export. */
export function nativeFunction<F extends AnyFunction>(
  target: ExportFor<Parameters<F>, ReturnType<F>, false>,
): F {
  return ((...values: unknown[]) =>
    new Scope().call(Operation.CallExport, target, values)) as never;
}

/** An asynchronous export. It never throws, only rejects. */
export function nativeTask<F extends (...values: never) => Promise<unknown>>(
  target: ExportFor<Parameters<F>, ReturnType<F>, true>,
): F {
  return ((...values: unknown[]) =>
    new Scope().start(Operation.CallExport, target, values)) as never;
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
  target: ExportFor<Values, T, false>,
): (...values: Values) => NativeObject<T> {
  return (...values) => {
    const scope = new Scope();
    let open = true;
    const release = () => {
      if (open) scope.leave();
      open = false;
    };
    scope.enter();
    try {
      const object = scope.call(Operation.CallExport, target, values) as NativeObject<T>;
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
    nativeFunction<(filter: string) => void>(core.log.start)(logFilter);
  } catch (error) {
    // A mistake in the log's settings is no reason to stop the application.
    process.emitWarning(error as Error);
  }
}
