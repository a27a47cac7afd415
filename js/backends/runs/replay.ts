/** Runs a definition on a Runtime whose middleware answers every call from the journal. */

import type { AgentDefinition } from "../../runtime/agent/definition.js";
import { type CompiledAgent, compileAgent } from "../../runtime/agent/index.js";
import type { AgentRunOptions } from "../../runtime/agent/options.js";
import { loadRuntimeConfig } from "../../runtime/config.js";
import type { ExecutionScope } from "../../runtime/invocation.js";
import type { Middleware } from "../../runtime/middleware.js";
import { createDitto } from "../../runtime/runtime.js";
import { unimplemented, type WorkerDefinition } from "../../worker/define.js";
import type { Replays } from "./native.js";
import type { Replay, ReplayOptions } from "./types.js";

export async function replay(
  replays: Replays,
  id: string,
  options: ReplayOptions | undefined,
): Promise<Replay> {
  const candidate =
    options?.definition === undefined ? undefined : compileAgent(options.definition);
  const { number, definition, input, updates } = await replays.begin(id);
  const givenUp = new AbortController();
  let iteration = 0;
  const answer: Middleware = ({ node, input, execution }) => {
    const { graphId, nodeId } = execution as ExecutionScope;
    const output = replays.answer(number, { iteration, graphId, nodeId, node }, input);
    if (output !== undefined) return output;
    // Answers take only microtasks, so by then the other branches have gone as far as they can.
    return new Promise(setImmediate).then(() => givenUp.abort());
  };
  const hooks: AgentRunOptions = {
    signal: givenUp.signal,
    concurrency: Number.POSITIVE_INFINITY,
    workers: {},
    onGraph(event) {
      iteration = event.iteration;
    },
    ...(updates && { onBoundary: ({ iteration }) => ({ update: updates[iteration] ?? {} }) }),
  };
  const run = async () => {
    const compiled = compileAgent(withoutRetries(candidate?.definition ?? definition));
    const workers = standIns(compiled);
    const runtime = createDitto({ config: loadRuntimeConfig({}), workers, middleware: [answer] });
    return compiled.run(runtime, input, hooks);
  };
  const outcome = await run().then(
    (result) => ({ result }),
    (error) => (error === givenUp.signal.reason ? {} : { error }),
  );
  return replays.end(number, outcome);
}

/** The journal answers with a call's last attempt, so asking again would only add the pauses. */
function withoutRetries(definition: AgentDefinition): AgentDefinition {
  const copy = structuredClone(definition);
  for (const { nodes } of Object.values(copy.graphs))
    for (const node of nodes) Reflect.deleteProperty(node, "retry");
  return copy;
}

/** A run checks that each Node has a Worker, though no call will reach one. */
function standIns({ graphs }: CompiledAgent): WorkerDefinition[] {
  const nodes = Object.values(graphs).flatMap(({ tasks }) => tasks.map(({ node }) => node));
  return [...new Set(nodes)].map((node) => ({
    type: "REPLAY",
    capabilities: [node],
    instantiate: () => ({ execute: () => Promise.reject(unimplemented(node)) }),
  }));
}
