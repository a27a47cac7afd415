/** `@codesoul-co/ditto-postgres`. It holds the SQL, and the main package's addon every rule. */

import type { RunStore, SqliteMemory } from "@codesoul-co/ditto/backends";
import { memoryOver, runStoreOver } from "@codesoul-co/ditto/internal";
import { Database } from "./database.js";
import { openTables } from "./memory/tables.js";
import {
  type PostgresMemoryOptions,
  type PostgresPool,
  type PostgresRunStoreOptions,
  refuseUnknown,
} from "./options.js";
import { openStorage } from "./runs/storage.js";

export type {
  PostgresMemoryOptions,
  PostgresOptions,
  PostgresPool,
  PostgresRunStoreOptions,
} from "./options.js";

export type PostgresMemory = SqliteMemory;

/** Creates or upgrades the tables. Close the store before you end the pool. */
export async function openPostgresRunStore(
  pool: PostgresPool,
  options: PostgresRunStoreOptions = {},
): Promise<RunStore> {
  refuseUnknown(options, ["leaseMs"]);
  return runStoreOver(await openStorage(new Database(pool, options), options.leaseMs));
}

/** Creates or upgrades the tables, and with `embed` the extension `vector` too. */
export async function openPostgresMemory(
  pool: PostgresPool,
  options: PostgresMemoryOptions = {},
): Promise<PostgresMemory> {
  refuseUnknown(options, ["embed", "embeddingModel", "embeddingBatchSize"]);
  return memoryOver(await openTables(new Database(pool, options), options), options);
}
