/** `@codesoul-co/ditto/contracts`: types only. */

export type * from "../worker/context/contracts.js";
// INFER's Nodes join the map, but its type names clash with the shared ones.
export type {} from "../worker/infer/contracts.js";
export type * from "../worker/interaction/contracts.js";
export type * from "../worker/memory/contracts.js";
export type * from "./shared.js";

/** What a Node takes and gives. */
export interface NodeContract<I, O> {
  readonly input: I;
  readonly output: O;
}

/**
 * The input and output of every Node type. Add your own by merging:
 *
 * ```ts
 * declare module "@codesoul-co/ditto/contracts" {
 *   interface NodeContractMap {
 *     "APP.GREET": NodeContract<{ name: string }, string>;
 *   }
 * }
 * ```
 */
// biome-ignore lint/suspicious/noEmptyInterface: Workers and applications merge into it.
export interface NodeContractMap {}

/** The name of any Node in `NodeContractMap`. */
export type NodeType = keyof NodeContractMap & string;
/** What the Node `N` takes. */
export type InputOf<N extends NodeType> = NodeContractMap[N]["input"];
/** What the Node `N` gives. */
export type OutputOf<N extends NodeType> = NodeContractMap[N]["output"];
