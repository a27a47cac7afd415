/** The default CONTEXT Worker keeps its scopes in memory, which a resumed run has lost. */

import type { Run, RunStore } from "../../backends/index.js";
import type { Context, ContextScope, ContextStateStore } from "../../index.js";
import type { Decisions } from "./decisions.js";

const WRITERS = ["CONTEXT.LOAD", "CONTEXT.UPDATE", "CONTEXT.COMPRESS"];

/** Puts back what each scope held, which is the output of the last call that could write to it. */
export async function restoreContexts(
  contexts: ContextStateStore,
  store: RunStore,
  run: Run,
  resolutions: Decisions["resolutions"] = {},
): Promise<void> {
  const writes = Object.values(run.definition.graphs).some(({ nodes }) =>
    nodes.some((node) => "type" in node && WRITERS.includes(node.type)),
  );
  if (!writes) return;
  const recorded = (await store.calls(run.id))
    .filter(({ status }) => status === "finished" || status === "answered")
    .toSorted((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
  const answered = run.uncertain.map((call) => ({
    ...call,
    output: undefined,
    ...resolutions[call.id],
  }));
  for (const { node, input, output } of [...recorded, ...answered]) {
    const scope = (input as { scope?: ContextScope } | null | undefined)?.scope;
    if (scope && WRITERS.includes(node) && output !== undefined) {
      const version = (await contexts.get(scope))?.version;
      await contexts.compareAndSet(scope, version, output as Context);
    }
  }
}
