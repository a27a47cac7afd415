// A MemoryStore in one SQLite file. Content and metadata are stored as JSON text.

import { randomUUID } from "node:crypto";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import {
  type MemoryDraft,
  MemoryError,
  type MemoryItem,
  type MemorySearchProvider,
  type MemoryStore,
  type MemoryUpdateEntry,
} from "@codesoul-co/ditto/worker/memory";

type Row = { id: string; memory_key: string | null; content: string; metadata: string | null };

const SCHEMA = `
  PRAGMA busy_timeout = 5000;
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS memories (
    id TEXT PRIMARY KEY, memory_key TEXT UNIQUE, content TEXT NOT NULL, metadata TEXT
  )`;
/** A list is one JSON parameter, so its length is not bound by SQLite's limit on parameters. */
const IN_LIST = "IN (SELECT value FROM json_each(?))";
const FILTER_COLUMNS = new Map([
  ["key", "memory_key"],
  ["namespace", "json_extract(metadata, '$.namespace')"],
  ["kind", "json_extract(metadata, '$.kind')"],
  ["user", "json_extract(metadata, '$.user')"],
  ["thread", "json_extract(metadata, '$.thread')"],
]);
/** Newest turn first, as threads are read. Its pages are counted off, and those by id are not. */
const BY_POSITION = "json_extract(metadata, '$.position') DESC, id";

export function openSqliteMemory(filename: string) {
  if (filename === ":memory:") throw new Error("Use a persistent MEMORY database path");
  const database = new DatabaseSync(filename);
  database.exec(SCHEMA);

  const execute = (sql: string, ...values: SQLInputValue[]) =>
    database.prepare(sql).all(...values) as Row[];
  const select = (where: string, values: SQLInputValue[], limit = -1) =>
    execute(`SELECT * FROM memories WHERE ${where} ORDER BY id LIMIT ?`, ...values, limit);

  function transaction<T>(work: () => T): T {
    database.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      database.exec("COMMIT");
      return result;
    } finally {
      if (database.isTransaction) database.exec("ROLLBACK");
    }
  }

  /** Writing the same draft again succeeds, so a run that crashed can simply be repeated. */
  function insert(draft: MemoryDraft): MemoryItem {
    const [content, metadata] = encode(draft);
    const [stored] = select("memory_key = ?", [draft.key ?? null]);
    if (stored?.content === content && stored.metadata === metadata) return decode(stored);
    if (stored) throw invalid("Memory key conflicts with existing content");
    const id = randomUUID();
    execute("INSERT INTO memories VALUES (?, ?, ?, ?)", id, draft.key ?? null, content, metadata);
    return { ...draft, id };
  }

  function change(entry: MemoryUpdateEntry): MemoryItem {
    const [stored] = select("id = ?", [entry.id]);
    if (!stored) throw new MemoryError("NOT_FOUND", "Update target does not exist");
    const merged = { ...decode(stored), ...entry };
    execute(
      "UPDATE memories SET content = ?, metadata = ? WHERE id = ?",
      ...encode(merged),
      entry.id,
    );
    return merged;
  }

  const store: MemoryStore & MemorySearchProvider = {
    async get({ ids = [], keys = [] }) {
      const lists = [JSON.stringify(ids), JSON.stringify(keys)];
      return select(`id ${IN_LIST} OR memory_key ${IN_LIST}`, lists).map(decode);
    },
    async query({ filter, limit = 100, cursor = "", orderBy = [] }) {
      const [first, ...others] = orderBy;
      if (first?.field === "position" && first.direction === "desc" && others.length === 0) {
        const [where, values] = filtered(filter, "id > ?", "");
        const sql = `SELECT * FROM memories WHERE ${where} ORDER BY ${BY_POSITION} LIMIT ? OFFSET ?`;
        const rows = execute(sql, ...values, limit + 1, Number(cursor));
        const items = rows.slice(0, limit).map(decode);
        return rows.length > limit ? { items, nextCursor: `${Number(cursor) + limit}` } : { items };
      }
      if (orderBy.some(({ field, direction = "asc" }) => field !== "id" || direction !== "asc")) {
        throw invalid("SQL example supports ORDER BY id ASC, or position DESC");
      }
      const rows = select(...filtered(filter, "id > ?", cursor), limit + 1);
      const items = rows.slice(0, limit).map(decode);
      const last = items.at(-1);
      return last && rows.length > limit ? { items, nextCursor: last.id } : { items };
    },
    async search({ query, strategy = "keyword", options = {}, filter, limit = 10 }) {
      if (typeof query !== "string" || strategy !== "keyword" || Object.keys(options).length > 0) {
        throw invalid("SQL example supports string keyword queries without options");
      }
      const matching = filtered(filter, "instr(lower(content), ?)", query.toLowerCase());
      return select(...matching, limit).map((row) => ({ memory: decode(row) }));
    },
    write: async ({ memories }) => transaction(() => memories.map(insert)),
    update: async ({ memories }) => transaction(() => memories.map(change)),
    async delete({ ids }) {
      const rows = execute(
        `DELETE FROM memories WHERE id ${IN_LIST} RETURNING id`,
        JSON.stringify(ids),
      );
      return { deleted: rows.map(({ id }) => id).sort() };
    },
  };
  return { store, close: async () => database.close() };
}

/** `condition` and each entry of the filter, as a WHERE clause and its parameters. */
function filtered(filter: object = {}, condition: string, value: string): [string, string[]] {
  const entries = Object.entries(filter);
  if (entries.some(([name, wanted]) => !FILTER_COLUMNS.has(name) || typeof wanted !== "string")) {
    throw invalid("SQL filter supports string key, namespace, kind, user and thread");
  }
  const conditions = entries.map(([name]) => `${FILTER_COLUMNS.get(name)} = ?`);
  return [[condition, ...conditions].join(" AND "), [value, ...Object.values(filter)]];
}

function encode({ content, metadata }: MemoryDraft): [content: string, metadata: string | null] {
  const text = JSON.stringify(content);
  if (text === undefined) throw invalid("SQL example requires JSON content");
  return [text, JSON.stringify(metadata) ?? null];
}

function decode({ id, memory_key: key, content, metadata }: Row): MemoryItem {
  return {
    id,
    content: JSON.parse(content),
    ...(key !== null && { key }),
    ...(metadata !== null && { metadata: JSON.parse(metadata) }),
  };
}

const invalid = (message: string) => new MemoryError("INVALID_INPUT", message);
