import type { Call } from "../data.js";

/** A panel of the page. `main` keeps all of them on the same calls and the same selection. */
export interface View {
  readonly element: HTMLElement;
  /** The calls of the whole run, or of the chosen `iteration`. */
  show(calls: readonly Call[], iteration: number | undefined): void;
  select(call: Call | undefined): void;
}

/** How a panel asks for a call to be selected, or none. */
export type Choose = (call: Call | undefined) => void;
