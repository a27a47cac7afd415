/** The default CONTEXT Worker keeps its scopes in memory, which a resumed run has lost. */

import type { RecordedCall, Run, RunStore } from "../../backends/index.js";
import {
  type Context,
  type ContextScope,
  type ContextStateStore,
  stateDigest,
} from "../../index.js";
import { callsOf } from "../journal.js";
import type { Decisions } from "./decisions.js";

const WRITERS = ["CONTEXT.LOAD", "CONTEXT.UPDATE", "CONTEXT.COMPRESS"];

type Write = Pick<RecordedCall, "node" | "input" | "output" | "endedAt">;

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
  const latest = new Map<string, { scope: ContextScope; output: unknown; endedAt: number }>();
  const note = ({ node, input, output, endedAt = Number.POSITIVE_INFINITY }: Write) => {
    const scope = (input as { scope?: ContextScope } | null | undefined)?.scope;
    if (!scope || !WRITERS.includes(node) || output === undefined) return;
    const key = stateDigest(scope);
    if (endedAt >= (latest.get(key)?.endedAt ?? 0)) latest.set(key, { scope, output, endedAt });
  };
  for await (const call of callsOf(store, run.id))
    if (call.status === "finished" || call.status === "answered") note(call);
  for (const call of run.uncertain) note({ ...call, ...resolutions[call.id] });
  // Scopes that are written differently may yet be one, so the later goes last.
  for (const { scope, output } of [...latest.values()].sort((a, b) => a.endedAt - b.endedAt)) {
    const version = (await contexts.get(scope))?.version;
    await contexts.compareAndSet(scope, version, output as Context);
  }
}
