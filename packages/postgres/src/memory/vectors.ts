/** The vectors of one embedding model, in pgvector. */

import type { Filter, Hit, Unembedded } from "@codesoul-co/ditto/internal";
import { type Database, type PostgresError, toStored } from "../database.js";
import { migrate } from "../migrations.js";
import { vectorScripts } from "./schema.js";
import { Statement } from "./statement.js";

const REMEDY = "The embed option needs pgvector: install it, and run CREATE EXTENSION vector";

export async function openVectors(database: Database, model: string): Promise<Vectors> {
  await migrate(database, "vectors", vectorScripts(database.schema)).catch(
    (cause: PostgresError) => {
      throw /extension/.test(cause.message)
        ? new Error(`${REMEDY} (${cause.message})`, { cause })
        : cause;
    },
  );
  const [extension] = await database.once<{ schema: string }>(
    "SELECT extnamespace::regnamespace::text AS schema FROM pg_extension WHERE extname = 'vector'",
  );
  if (!extension) throw new Error(REMEDY);
  return new Vectors(database, extension.schema, model);
}

export class Vectors {
  readonly #database: Database;
  readonly #schema: string;
  /** The schema that has the type and its operators. */
  readonly #extension: string;
  readonly #model: string;

  constructor(database: Database, extension: string, model: string) {
    this.#database = database;
    this.#schema = database.schema;
    this.#extension = extension;
    this.#model = toStored(model);
  }

  /** The distance is spelt as an HNSW index on the model's vectors has it, should there be one. */
  nearest(filter: Filter, vector: string, limit: number): Promise<Hit[]> {
    const sql = new Statement();
    const type = `${this.#extension}.vector(${vector.split(",").length})`;
    const distance = `embedding::${type} OPERATOR(${this.#extension}.<#>) ${sql.bind(vector, type)}`;
    const count = sql.bind(limit, "bigint");
    return this.#database.query(
      `SELECT id, key, content, metadata, greatest(-1, least(1, -distance)) AS score FROM (
        SELECT document, ${distance} AS distance
        FROM ${this.#schema}.memory_vectors JOIN ${this.#schema}.memories USING (document)
        WHERE model = ${sql.bind(this.#model, "text")} AND embedding IS NOT NULL
          AND ${sql.matches(filter)}
        ORDER BY distance FETCH FIRST (${count}) ROWS WITH TIES
      ) nearest JOIN ${this.#schema}.memories USING (document)
      ORDER BY distance, document LIMIT ${count}`,
      sql.values,
    );
  }

  /** The numbers are found first, which takes only the indexes. */
  unembedded(section: number, after: number, limit: number): Promise<Unembedded[]> {
    return this.#database.query(
      `SELECT document, content FROM ${this.#schema}.memories WHERE document = ANY (ARRAY(
        SELECT document FROM ${this.#schema}.memories record
        WHERE section = $1 AND document > $2 AND NOT EXISTS (
          SELECT FROM ${this.#schema}.memory_vectors
          WHERE document = record.document AND model = $3 AND document > $2
        ) ORDER BY document LIMIT $4
      )) ORDER BY document`,
      [section, after, this.#model, limit],
    );
  }

  async store(vectors: { document: number; vector?: string }[]): Promise<void> {
    await this.#database.query(
      `INSERT INTO ${this.#schema}.memory_vectors
      SELECT document, $1, vector::${this.#extension}.vector
      FROM unnest($2::bigint[], $3::text[]) AS made (document, vector)
      JOIN ${this.#schema}.memories record USING (document)
      ORDER BY document FOR KEY SHARE OF record ON CONFLICT DO NOTHING`,
      [this.#model, vectors.map(({ document }) => document), vectors.map(({ vector }) => vector)],
    );
  }

  async dimensions(): Promise<number | undefined> {
    const [first] = await this.#database.query<{ dimensions: number }>(
      `SELECT ${this.#extension}.vector_dims(embedding) AS dimensions
      FROM ${this.#schema}.memory_vectors WHERE model = $1 AND embedding IS NOT NULL LIMIT 1`,
      [this.#model],
    );
    return first?.dimensions;
  }
}
