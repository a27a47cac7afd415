// The database that the suites of the stores run on. It is SQLite, but for when
// `npm run test:postgres` runs them again, and then a path stands for a schema.

import { openRunStore, openSqliteMemory } from "@codesoul-co/ditto/backends";

const sqlite = { openRuns: openRunStore, openMemory: openSqliteMemory, outlive: async () => {} };
const isOnPostgres = process.env.DITTO_TEST_POSTGRES !== undefined;

/** `outlive(pid, path)` ends when the runs of a process that has died are free. */
export const { openRuns, openMemory, outlive } = isOnPostgres
  ? await import("../../packages/postgres/test/support/suites.mjs")
  : sqlite;

export const isOnSqlite = !isOnPostgres;

/** The options of a test of what only SQLite has. */
export const onlyOnSqlite = (what) => ({ skip: isOnPostgres && `only SQLite has ${what}` });
