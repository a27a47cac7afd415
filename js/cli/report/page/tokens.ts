/** Token use by node, the heaviest first. */

import type { Call } from "../data.js";
import { costOf, groupBy, nodeKey, tokensOf, total } from "./calls.js";
import { type Child, element, fill, panel } from "./dom.js";
import { money, number } from "./format.js";
import type { View } from "./view.js";

export const TOKEN_KINDS = [
  ["Input", "inputTokens"],
  ["Cached", "cachedInputTokens"],
  ["Output", "outputTokens"],
  ["Reasoning", "reasoningTokens"],
] as const;

export function tokensPanel(): View {
  const table = element("table", {});
  const root = panel("Tokens", [], element("div", { class: "scroller" }, table));
  return {
    element: root,
    show(calls) {
      const metered = calls.filter((call) => tokensOf(call) > 0);
      root.hidden = metered.length === 0;
      fill(table, contents(metered));
    },
    select() {},
  };
}

function contents(metered: readonly Call[]): Child[] {
  const kinds = TOKEN_KINDS.filter(([, key]) => metered.some((call) => call.usage?.[key]));
  const hasCosts = metered.some((call) => call.cost !== undefined);
  const hasGraphs = metered.some((call) => call.graphId !== metered[0]?.graphId);
  const nodes = [...groupBy(metered, nodeKey).values()]
    .map((calls) => ({ calls, tokens: total(calls, tokensOf) }))
    .sort((left, right) => right.tokens - left.tokens);

  const bar = (calls: readonly Call[]) => {
    const output = total(calls, (call) => call.usage?.outputTokens);
    const parts = { input: total(calls, tokensOf) - output, output };
    return Object.entries(parts).map(([kind, tokens]) => {
      const part = element("span", { class: `share ${kind}` });
      part.style.width = `${(100 * tokens) / (nodes[0]?.tokens ?? 1)}%`;
      return part;
    });
  };
  const row = (name: Child[], calls: readonly Call[], picture: Child[]) => {
    const amounts = kinds.map(([, key]) => total(calls, (call) => call.usage?.[key]));
    const cells = [calls.length, ...amounts, total(calls, tokensOf)];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", { class: "picture" }, picture),
      cells.map((amount) => element("td", {}, number(amount))),
      hasCosts && element("td", {}, money(costOf(calls))),
    );
  };
  const titles = [
    "Node",
    "",
    "Calls",
    ...kinds.map(([title]) => title),
    "Total",
    ...(hasCosts ? ["Cost"] : []),
  ];
  const head = titles.map((title) =>
    element("th", { scope: "col", class: title.toLowerCase() }, title),
  );
  const body = nodes.map(({ calls }) => {
    const { graphId, path } = calls[0] as Call;
    return row([path, hasGraphs && element("small", {}, graphId)], calls, bar(calls));
  });
  return [
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, body),
    nodes.length > 1 && element("tfoot", {}, row(["All"], metered, [])),
  ];
}
