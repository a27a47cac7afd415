/** The tables of the memory store, as the core asks for them. */

import type {
  Change,
  Hit,
  MemoryTables,
  NewRecord,
  StoredRecord,
} from "@codesoul-co/ditto/internal";
import { type Database, fromStored, type PostgresError, toStored } from "../database.js";
import { migrate } from "../migrations.js";
import type { PostgresMemoryOptions } from "../options.js";
import { bestByTerms } from "./fulltext.js";
import { memoryScripts } from "./schema.js";
import { digestOf, fieldsOf, Statement } from "./statement.js";
import { openVectors, type Vectors } from "./vectors.js";

const RECORD = "id, key, content, metadata";
const UNIQUE_VIOLATION = "23505";

/** The rows that `columnsOf` gives the values for. */
const GIVEN = `unnest(
  $1::text[], $2::text[], $3::text[], $4::text[], $5::jsonb[], $6::integer[],
  $7::text[], $8::smallint[], $9::jsonb[]
) WITH ORDINALITY AS given (id, key, content, folded, terms, length, metadata, section, fields, place)`;

function columnsOf(rows: readonly (Change & Partial<NewRecord>)[]): unknown[][] {
  return [
    rows.map(({ id }) => toStored(id)),
    rows.map(({ key }) => key && toStored(key)),
    rows.map(({ content }) => content?.json),
    rows.map(({ content }) => content && toStored(content.folded)),
    rows.map(({ content }) => content?.terms),
    rows.map(({ content }) => content?.length),
    rows.map(({ metadata }) => metadata?.json),
    rows.map(({ metadata }) => metadata?.section),
    rows.map(({ metadata }) => metadata && fieldsOf(metadata.fields)),
  ];
}

function decoded<Row extends StoredRecord>(rows: Row[]): Row[] {
  for (const row of rows) row.key &&= fromStored(row.key);
  return rows;
}

export async function openTables(
  database: Database,
  { embed, embeddingModel = "" }: PostgresMemoryOptions,
): Promise<MemoryTables> {
  const memories = `${database.schema}.memories`;
  await migrate(database, "memory", memoryScripts(database.schema));
  // The core asks for no vector without `embed`.
  const vectors = (embed && (await openVectors(database, `${embeddingModel}`))) as Vectors;
  const records = async <Row extends StoredRecord>(text: string, values: unknown[]) =>
    decoded(await database.query<Row>(text, values));

  return {
    get: (ids, keys) =>
      records(
        `SELECT ${RECORD} FROM ${memories} WHERE id = ANY ($1) UNION
        SELECT ${RECORD} FROM ${memories}
        WHERE key_digest IN (SELECT ${digestOf("name")} FROM unnest($2::text[]) name) ORDER BY id`,
        [ids.map(toStored), keys.map(toStored)],
      ),

    list(filter, order, limit, keyword) {
      const sql = new Statement();
      const { sorted, isLater } = sql.ordered(order);
      const tests = keyword ? [`strpos(folded, ${sql.text(keyword.folded)}) > 0`] : ["true"];
      if (keyword?.orEscapes) tests.push("strpos(content, chr(92)) > 0");
      return records(
        `SELECT ${RECORD} FROM ${memories}
        WHERE ${sql.matches(filter)} AND ${isLater} AND (${tests.join(" OR ")})
        ORDER BY ${sorted} LIMIT ${sql.bind(limit, "bigint")}`,
        sql.values,
      );
    },

    byTerms(filter, terms, bm25, limit) {
      const sql = new Statement();
      const best = bestByTerms(sql, memories, filter, terms, bm25);
      return records<Hit>(
        `SELECT ${RECORD}, score FROM (${best} LIMIT ${sql.bind(limit, "bigint")}) best
        JOIN ${memories} USING (document) ORDER BY score DESC, document`,
        sql.values,
      );
    },

    /** If the first id is there, this was sent before and only its answer was lost. */
    async insert(rows) {
      try {
        await database.query(
          `INSERT INTO ${memories}
            (id, key, key_digest, content, folded, terms, length, metadata, section, fields)
          SELECT id, key, ${digestOf("key")}, content, folded, terms, length, metadata, section, fields
          FROM ${GIVEN} WHERE NOT EXISTS (SELECT FROM ${memories} WHERE id = ($1::text[])[1])
          ORDER BY place`,
          columnsOf(rows),
        );
        return true;
      } catch (error) {
        const { state, cause } = error as PostgresError;
        const { constraint } = (cause ?? {}) as { constraint?: string };
        const isTaken = constraint === "memories_key_digest_key" || constraint === "memories_pkey";
        if (state === UNIQUE_VIOLATION && isTaken) return false;
        throw error;
      }
    },

    update: (changes) =>
      records(
        `WITH before AS MATERIALIZED (
          SELECT ${RECORD} FROM ${memories} WHERE id = ANY ($1::text[]) ORDER BY id FOR NO KEY UPDATE
        ), changed AS (
          UPDATE ${memories} record SET
            document = CASE WHEN given.content <> record.content
              THEN nextval('${memories}_document_seq') ELSE record.document END,
            content = coalesce(given.content, record.content),
            folded = coalesce(given.folded, record.folded),
            terms = coalesce(given.terms, record.terms),
            length = coalesce(given.length, record.length),
            metadata = CASE WHEN given.fields IS NULL THEN record.metadata ELSE given.metadata END,
            section = coalesce(given.section, record.section),
            fields = coalesce(given.fields, record.fields)
          FROM ${GIVEN}
          WHERE record.id = given.id AND (SELECT count(*) FROM before) = cardinality($1::text[])
        )
        SELECT * FROM before`,
        columnsOf(changes),
      ),

    async delete(ids) {
      const gone = await database.query<{ id: string }>(
        `WITH gone AS (DELETE FROM ${memories} WHERE id = ANY ($1) RETURNING id)
        SELECT id FROM gone ORDER BY id`,
        [ids.map(toStored)],
      );
      return gone.map(({ id }) => id);
    },

    byVector: async (filter, vector, limit) =>
      decoded(await vectors.nearest(filter, vector, limit)),
    unembedded: (section, after, limit) => vectors.unembedded(section, after, limit),
    storeVectors: (made) => vectors.store(made),
    dimensions: () => vectors.dimensions(),
  };
}
