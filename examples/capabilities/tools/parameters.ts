// Parameter completion: the instruction names no argument, so they must come from the Context.

import assert from "node:assert/strict";
import { z } from "zod";
import { callService } from "../../_shared/tools/operations/adapters/http.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

const Parcel = z.strictObject({
  country: z.string().length(2).describe("The ISO 3166 code of the destination"),
  weightKg: z.number().positive(),
  service: z.enum(["standard", "express"]),
});
const Quote = Parcel.extend({ priceCents: z.int().positive() });

const shippingQuote = operation({
  name: "shipping_quote",
  description: "Gives the price of shipping a parcel.",
  effects: ["network"],
  parameters: Parcel,
  async act(parcel, scene) {
    const query = new URLSearchParams({ ...parcel, weightKg: String(parcel.weightKg) });
    return await callService(scene, `/shipping?${query}`, Quote);
  },
  async verify({ priceCents, ...quoted }, parcel, { targets }) {
    assert.deepEqual(quoted, parcel, "The quote is for another parcel");
    return { origin: targets.origin, priceCents };
  },
});

export const example: Example = {
  mode: "parameters",
  instruction: "What will it cost to ship this customer's parcel, the way they like it sent?",
  facts: {
    customer: { country: "DE", preferredService: "express" },
    parcel: { weightKg: 2.5 },
  },
  operations: [shippingQuote],
  approval: {
    tool: "shipping_quote",
    arguments: { country: "DE", weightKg: 2.5, service: "express" },
  },
};

if (import.meta.main) await main(example);
