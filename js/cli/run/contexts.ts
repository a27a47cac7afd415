/** The default CONTEXT Worker keeps its scopes in memory, which a resumed run has lost. */

import type { Run, RunStore } from "../../backends/index.js";
import type { Context, ContextScope, ContextStateStore } from "../../index.js";

const WRITERS = ["CONTEXT.LOAD", "CONTEXT.UPDATE", "CONTEXT.COMPRESS"];

/** Puts back what each scope held, which is the output of the last call that could write to it. */
export async function restoreContexts(
  contexts: ContextStateStore,
  store: RunStore,
  run: Run,
): Promise<void> {
  const writes = Object.values(run.definition.graphs).some(({ nodes }) =>
    nodes.some((node) => "type" in node && WRITERS.includes(node.type)),
  );
  if (!writes) return;
  const calls = await store.calls(run.id);
  for (const call of calls.toSorted((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))) {
    const scope = (call.input as { scope?: ContextScope } | null | undefined)?.scope;
    const isInDoubt =
      call.iteration === run.iteration && run.uncertain.some(({ id }) => id === call.nodeId);
    if (scope && WRITERS.includes(call.node) && call.status === "finished" && !isInDoubt) {
      const version = (await contexts.get(scope))?.version;
      await contexts.compareAndSet(scope, version, call.output as Context);
    }
  }
}
