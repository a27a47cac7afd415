/** The CONTEXT Nodes one by one, for Workers of the host's own. Scopes are not handled here. */

import { core, nativeTask } from "../../bridge/index.js";
import type { Context } from "../../contracts/index.js";
import { createNodeScaffold } from "../node/define.js";
import type {
  ContextCompressInput,
  ContextLoadInput,
  ContextNode,
  ContextSelectInput,
  ContextSelection,
  ContextUpdateInput,
} from "./contracts.js";
import { type ContextHost, host } from "./host.js";
import type { ContextExecution } from "./services.js";

/** To implement `CONTEXT.LOAD` yourself, `define` this with a handler. */
export const contextLoadNode = createNodeScaffold("CONTEXT.LOAD");
/** To implement `CONTEXT.SELECT` yourself, `define` this with a handler. */
export const contextSelectNode = createNodeScaffold("CONTEXT.SELECT");
/** To implement `CONTEXT.UPDATE` yourself, `define` this with a handler. */
export const contextUpdateNode = createNodeScaffold("CONTEXT.UPDATE");
/** To implement `CONTEXT.COMPRESS` yourself, `define` this with a handler. */
export const contextCompressNode = createNodeScaffold("CONTEXT.COMPRESS");

const run = nativeTask<
  (
    host: ContextHost,
    node: ContextNode,
    input: object,
    execution: ContextExecution,
  ) => Promise<never>
>(core.context.run);

/** Makes a Context of Messages, References and items. */
export function loadNode(input: ContextLoadInput, execution: ContextExecution): Promise<Context> {
  return run(host, "CONTEXT.LOAD", input, execution);
}

/** Ranks the items and takes what fits the budgets. */
export function selectNode(
  input: ContextSelectInput,
  execution: ContextExecution,
): Promise<ContextSelection> {
  return run(host, "CONTEXT.SELECT", input, execution);
}

/** Removes, adds and replaces items. */
export function updateNode(
  input: ContextUpdateInput,
  execution: ContextExecution,
): Promise<Context> {
  return run(host, "CONTEXT.UPDATE", input, execution);
}

/** Brings a Context within the budgets. */
export function compressNode(
  input: ContextCompressInput,
  execution: ContextExecution,
): Promise<Context> {
  return run(host, "CONTEXT.COMPRESS", input, execution);
}
