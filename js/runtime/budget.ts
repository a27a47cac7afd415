/** Token budgets. This holds their state; `src/runtime/budget.rs` does the accounting. */

import { core, nativeFunction, nativeTask } from "../bridge/index.js";
import { defineError } from "../errors.js";
import { clone } from "../values.js";
import type { ModelProvider } from "../worker/infer/providers/types.js";
import type { SampleInput, SampleOutput, Usage } from "../worker/infer/types.js";

/** On whose behalf tokens are reserved. */
export interface BudgetScope {
  readonly runId: string;
  readonly branchId?: string;
  readonly label?: string;
}

/** A settled reservation. */
export interface BudgetRecord {
  readonly id: number;
  readonly scope: BudgetScope;
  readonly reserved: number;
  /** The reported total; without a valid one, all that was reserved. */
  readonly charged: number;
  readonly status: "known" | "unknown" | "exceeded";
  readonly usage?: Usage;
}

export interface BudgetedProviderOptions {
  /** An upper bound on the call's input and output tokens together. */
  readonly reserveTokens: (input: SampleInput) => number;
  readonly scope: BudgetScope | ((input: SampleInput) => BudgetScope);
  /** Rejects a reply that reports no valid total. */
  readonly requireUsage?: boolean;
}

/** A reservation was refused, or a call used more than it had reserved. */
export class BudgetExceededError extends Error {}
defineError("BudgetExceededError", BudgetExceededError, (text) => new BudgetExceededError(text));

interface Ledger {
  readonly spent: number;
  readonly remaining: number;
}

type Reservation = Pick<BudgetRecord, "id" | "scope" | "reserved">;

const open = nativeFunction<(limit: number) => Ledger>(core.budget.open);
const reserve = nativeFunction<
  (ledger: Ledger, tokens: number, scope: BudgetScope) => [Ledger, Reservation]
>(core.budget.reserve);
const settle = nativeFunction<
  (
    ledger: Ledger,
    reservation: Reservation | undefined,
    usage: Usage | undefined,
    keep: (ledger: Ledger, record: BudgetRecord) => void,
  ) => void
>(core.budget.settle);
const invoke = nativeTask<
  (
    provider: ModelProvider,
    budget: TokenBudget,
    options: BudgetedProviderOptions,
    ...call: Parameters<ModelProvider["invoke"]>
  ) => Promise<SampleOutput>
>(core.budget.invoke);

/** A number of tokens that any number of model calls in one process can share. */
export class TokenBudget {
  readonly limit: number;
  readonly #records: BudgetRecord[] = [];
  #ledger: Ledger;

  constructor(limit: number) {
    this.#ledger = open(limit);
    this.limit = limit;
  }

  get spent(): number {
    return this.#ledger.spent;
  }

  /** What is neither spent nor reserved. It is 0 for good once a reservation was exceeded. */
  get remaining(): number {
    return this.#ledger.remaining;
  }

  /** A copy, in the order of settlement. */
  get records(): readonly BudgetRecord[] {
    return clone(this.#records);
  }

  /**
   * Sets `tokens` aside, and returns the function that settles them, once.
   * @throws BudgetExceededError if fewer remain; the function throws it if more were used.
   */
  reserve(tokens: number, scope: BudgetScope): (usage?: Usage) => void {
    // Copying comes before reading the ledger, since it can run the caller's getters.
    const ownScope = clone(scope);
    let reservation: Reservation | undefined;
    [this.#ledger, reservation] = reserve(this.#ledger, tokens, ownScope);
    return (usage) => {
      const ownUsage = clone(usage);
      settle(this.#ledger, reservation, ownUsage, (ledger, record) => {
        reservation = undefined;
        this.#ledger = ledger;
        this.#records.push(record);
      });
    };
  }
}

/**
 * Charges each call of `provider` to `budget`. A call that fails is charged its whole reservation.
 * The result cannot stream, so streaming callers get each reply in one piece.
 */
export function budgetedProvider(
  provider: ModelProvider,
  budget: TokenBudget,
  options: BudgetedProviderOptions,
): ModelProvider {
  return { invoke: (input, call) => invoke(provider, budget, options, input, call) };
}
