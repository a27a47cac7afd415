/** Token use by node, the heaviest first. */

import { costOf, spotId, tokensOf, total } from "./calls.js";
import { money, number } from "./format.js";
import { useMessages } from "./messages.js";
import type { Call } from "./trace.js";

export const TOKEN_KINDS = [
  "inputTokens",
  "cachedInputTokens",
  "outputTokens",
  "reasoningTokens",
] as const;

export function Tokens({ calls }: { calls: readonly Call[] }) {
  const t = useMessages();
  const metered = calls.filter((call) => tokensOf(call) > 0);
  const kinds = TOKEN_KINDS.filter((kind) => metered.some((call) => call.usage?.[kind]));
  const hasCosts = metered.some((call) => call.cost !== undefined);
  const hasGraphs = metered.some((call) => call.graphId !== metered[0]?.graphId);
  const nodes = [...Map.groupBy(metered, spotId)]
    .map(([id, calls]) => ({ id, calls, first: calls[0] as Call, tokens: total(calls, tokensOf) }))
    .sort((left, right) => right.tokens - left.tokens);

  function amounts(calls: readonly Call[]) {
    const cost = costOf(calls);
    return (
      <>
        <td>{number(calls.length)}</td>
        {kinds.map((kind) => (
          <td key={kind}>{number(total(calls, (call) => call.usage?.[kind]))}</td>
        ))}
        <td>{number(total(calls, tokensOf))}</td>
        {hasCosts && <td>{cost === undefined ? t.unknown : money(cost)}</td>}
      </>
    );
  }

  return (
    <section className="run-tokens" aria-label={t.tokens}>
      <table>
        <thead>
          <tr>
            <th colSpan={2}>{t.node}</th>
            <th>{t.calls}</th>
            {kinds.map((kind) => (
              <th key={kind}>{t[kind]}</th>
            ))}
            <th>{t.total}</th>
            {hasCosts && <th>{t.cost}</th>}
          </tr>
        </thead>
        <tbody>
          {nodes.map(({ id, calls, first, tokens }) => (
            <tr key={id}>
              <th scope="row">
                {first.path} {hasGraphs && <small className="faint">{first.graphId}</small>}
              </th>
              <td className="run-share">
                <span style={{ width: `${(100 * tokens) / (nodes[0]?.tokens ?? 1)}%` }} />
              </td>
              {amounts(calls)}
            </tr>
          ))}
        </tbody>
        {nodes.length > 1 && (
          <tfoot>
            <tr>
              <th scope="row" colSpan={2}>
                {t.all}
              </th>
              {amounts(metered)}
            </tr>
          </tfoot>
        )}
      </table>
    </section>
  );
}
