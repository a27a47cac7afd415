/** The spans of runs, Graphs and Nodes. `docs/logging.md` describes what is printed. */

import { nativeFunction } from "../bridge/index.js";
import { spans } from "../bridge/log.js";
import type { ExecutionScope } from "./invocation.js";

type Kind = "run" | "graph" | "node";

interface Subject {
  readonly name?: string | undefined;
  readonly execution?: ExecutionScope | undefined;
  readonly worker?: string;
}

const open = nativeFunction<(span: number, kind: Kind, subject: Subject) => void>("log.open");
const close = nativeFunction<(span: number, threw: boolean, value: unknown) => void>("log.close");

let lastSpan = 0;

/** Whether `inSpan` does anything. A hot path asks first, to spare its arguments. */
export const isLogging = spans !== undefined;

/** Does `work` in a span. It returns or throws just what `work` does. */
export function inSpan<T>(kind: Kind, subject: Subject, work: () => T): T {
  if (!spans) return work();
  const span = ++lastSpan;
  open(span, kind, subject);
  try {
    const result = spans.run(span, work);
    if (!(result instanceof Promise)) {
      close(span, false, result);
      return result;
    }
    // A promise of its own, so that a rejection which nobody handles is still reported.
    return result.then(
      (output) => {
        close(span, false, output);
        return output;
      },
      (error) => {
        close(span, true, error);
        throw error;
      },
    ) as T;
  } catch (error) {
    close(span, true, error);
    throw error;
  }
}
