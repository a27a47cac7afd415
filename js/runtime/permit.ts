/**
 * What a run lets one call do, and how far that call got. This holds the marks and carries them to
 * the Worker; `src/workers/interaction/permit.rs` sets them, and the conductor reads them.
 */

import { Approval } from "../bridge/index.js";
import type { ExecutionScope } from "./invocation.js";

export class Permit {
  /** How many Workers, or middleware that kept the call, have had it. */
  receivers = 0;
  isRemote = false;
  hasBegun = false;
  wasRefused = false;
  needsApproval = false;

  constructor(
    /** Absent where the host's own code picks the call. */
    readonly approval: Approval | undefined,
    /** Present if the run wants an output even after an abort. */
    readonly graceMs?: number,
  ) {}

  begin(): void {
    this.hasBegun = true;
  }

  refuse(): void {
    this.wasRefused = true;
  }

  askForApproval(): void {
    this.needsApproval = true;
  }

  /** For a call that this one's handler makes. */
  nested(): Permit | undefined {
    return this.approval === undefined ? undefined : new Permit(Approval.Refuse);
  }
}

/** Where a handler's context has it. A wrapper that spreads the context keeps it. */
export const PERMIT = Symbol("permit");

class Identity {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how an object gains a private field.
    return object;
  }
}

/** A wrapper that builds a context by hand passes `execution` on, so that has it too, unseen. */
class Stamped extends Identity {
  readonly #permit: Permit;

  constructor(execution: ExecutionScope, permit: Permit) {
    super(execution);
    this.#permit = permit;
  }

  static permitOf(execution: object): Permit | undefined {
    return #permit in execution ? execution.#permit : undefined;
  }
}

export function stamp(execution: ExecutionScope, permit: Permit): ExecutionScope {
  return new Stamped(execution, permit) as Identity as ExecutionScope;
}

interface Carrier {
  readonly [PERMIT]?: Permit;
  readonly execution?: ExecutionScope | undefined;
}

export function permitOf(context: Carrier | undefined): Permit | undefined {
  return context?.[PERMIT] ?? (context?.execution && Stamped.permitOf(context.execution));
}
