/** The INFER Nodes as a Worker. */

import { defineWorker, type WorkerDefinition } from "../define.js";
import type { WorkerContext } from "../node/context.js";
import { createNodeScaffold } from "../node/define.js";
import type { InferCacheProvider } from "./cache.js";
import { InferCall } from "./call.js";
import type { InferInput, InferNode, InferOutput } from "./contracts.js";
import { checkedOptions, type SharedOptions, setupFor } from "./setup.js";
import type { NodeResult } from "./types.js";

export interface InferWorkerOptions extends SharedOptions {
  /** Makes each replica's cache. It wins over `cache`. */
  readonly cacheFactory?: () => InferCacheProvider;
  /** Calls at once for each replica. The model calls within one take no further slot. */
  readonly concurrency?: number;
}

/** To implement `INFER.REASONING.SAMPLE` yourself, `define` this with a handler. */
export const inferSampleNode = createNodeScaffold("INFER.REASONING.SAMPLE");
/** To implement `INFER.REASONING.TRAJECTORY` yourself, `define` this with a handler. */
export const inferTrajectoryNode = createNodeScaffold("INFER.REASONING.TRAJECTORY");
/** To implement `INFER.REASONING.REFLECT` yourself, `define` this with a handler. */
export const inferReflectNode = createNodeScaffold("INFER.REASONING.REFLECT");
/** To implement `INFER.REASONING.DELIBERATE` yourself, `define` this with a handler. */
export const inferDeliberateNode = createNodeScaffold("INFER.REASONING.DELIBERATE");

function handler<N extends InferNode>(node: N) {
  return (input: InferInput<N>, context: WorkerContext<ReturnType<typeof setupFor>>) => {
    const setup = context.resources(context.services, context.telemetry);
    const result = new InferCall(context.signal, context.onDelta).run(node, input, setup);
    return result as Promise<NodeResult<InferOutput<N>>>;
  };
}

/** A Worker of type `INFER`. It takes its configuration and providers from its Runtime. */
export function createInferWorker(options: InferWorkerOptions = {}): WorkerDefinition {
  const checked = checkedOptions(options);
  const { concurrency } = options;
  return defineWorker({
    type: "INFER",
    resources: () =>
      setupFor(checked, options.providers, options.cacheFactory?.() ?? options.cache),
    nodes: {
      "INFER.REASONING.SAMPLE": handler("INFER.REASONING.SAMPLE"),
      "INFER.REASONING.TRAJECTORY": handler("INFER.REASONING.TRAJECTORY"),
      "INFER.REASONING.REFLECT": handler("INFER.REASONING.REFLECT"),
      "INFER.REASONING.DELIBERATE": handler("INFER.REASONING.DELIBERATE"),
      "INFER.CACHE.LOOKUP": handler("INFER.CACHE.LOOKUP"),
      "INFER.CACHE.WRITE": handler("INFER.CACHE.WRITE"),
      "INFER.CACHE.INVALIDATE": handler("INFER.CACHE.INVALIDATE"),
    },
    ...(concurrency === undefined ? {} : { concurrency }),
  });
}
