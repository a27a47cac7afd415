// API calls: another service's answer is checked before anything relies on it.

import assert from "node:assert/strict";
import { z } from "zod";
import { callService } from "../../_shared/tools/operations/adapters/http.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

const Currency = z.enum(["USD", "EUR", "GBP"]);
const Rate = z.object({ base: Currency, quote: Currency, rate: z.number().positive() });

const exchangeRate = operation({
  name: "exchange_rate",
  description: "Gives the price of one unit of the base currency in the quote currency.",
  effects: ["network"],
  parameters: z.strictObject({ base: Currency, quote: Currency }),
  act: async (pair, scene) => callService(scene, `/rates?${new URLSearchParams(pair)}`, Rate),
  async verify({ base, quote }, pair, { targets }) {
    assert.deepEqual({ base, quote }, pair, "The rate is for other currencies");
    return { origin: targets.origin, pair: `${base}/${quote}` };
  },
});

export const example: Example = {
  mode: "api",
  instruction: "What is one unit of the invoice's currency worth in the currency of our books?",
  facts: { invoiceCurrency: "EUR", booksCurrency: "USD" },
  operations: [exchangeRate],
  approval: { tool: "exchange_rate", arguments: { base: "EUR", quote: "USD" } },
};

if (import.meta.main) await main(example);
