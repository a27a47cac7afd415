/** BM25 over the `terms` of `memories`. Its statistics span the section, whatever the rest of the filter. */

import type { Bm25, Filter } from "@codesoul-co/ditto/internal";
import { inTermIndexOf } from "./schema.js";
import type { Statement } from "./statement.js";

/** The index has a record read again for each term that it has. Past this many, one scan is safer. */
const FEW_TERMS = 64;

/** A query for the `document` and `score` of each match, best first. */
export function bestByTerms(
  sql: Statement,
  memories: string,
  filter: Filter,
  terms: readonly string[],
  bm25: Bm25,
): string {
  const [k1, b] = [sql.bind(bm25.k1, "float8"), sql.bind(bm25.b, "float8")];
  const section = sql.bind(filter.section, "smallint");
  const record = `document, length, ${sql.matches(filter)} AS passes`;
  const byIndex = () => `
    SELECT posting.* FROM unnest(${sql.bind(terms, "text[]")}) term, LATERAL (
      SELECT ${record}, (terms -> term)::float8 AS frequency, count(*) OVER () AS matches
      FROM ${memories}
      WHERE terms ? term AND ${inTermIndexOf(filter.section)} AND section + 0 = ${section}
    ) posting`;
  const byScan = () => `
    SELECT document, length, passes, value::float8 AS frequency,
      count(*) OVER (PARTITION BY key COLLATE "C") AS matches
    FROM (SELECT ${record}, terms FROM ${memories} WHERE section = ${section} OFFSET 0) record,
      jsonb_each(terms)
    WHERE ${sql.bind(setOf(terms), "jsonb")} ? key`;
  return `
    WITH corpus AS MATERIALIZED (
      SELECT count(*)::float8 AS size, avg(length)::float8 AS mean
      FROM ${memories} WHERE section = ${section}
    )
    SELECT document, sum(
      ln((size + 1) / (matches::float8 + 0.5)) * (${k1} + 1) * frequency
        / (frequency + ${k1} * (1 - ${b} + ${b} * length / mean))
    )::real AS score
    FROM (${terms.length > FEW_TERMS ? byScan() : byIndex()}) postings, corpus
    WHERE passes GROUP BY document ORDER BY score DESC, document`;
}

/** Postgres finds a key of an object by bisection. */
function setOf(terms: readonly string[]): string {
  return JSON.stringify(Object.fromEntries(terms.map((term) => [term, 0])));
}
