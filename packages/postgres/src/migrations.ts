/** Bringing one part of a schema to the newest version, while other instances do the same. */

import { type Database, LOCK_CLASS, type PostgresError } from "./database.js";

const UNIQUE_VIOLATION = "23505";
const OLDEST_SERVER = 14;

/** Nothing is sent but reads if the part is current, so a role without `CREATE` can open it. */
export async function migrate(
  database: Database,
  part: string,
  scripts: readonly string[],
): Promise<void> {
  let version = await versionOf(database, part);
  while (version < scripts.length) {
    const wanted = version + 1;
    const failure = await database.once(step(database, part, wanted, scripts[version])).then(
      () => undefined,
      (error: PostgresError) => error,
    );
    if (failure && failure.state !== UNIQUE_VIOLATION) throw failure;
    version = await versionOf(database, part);
    if (version < wanted) throw failure ?? new Error("Postgres: a migration was not kept");
  }
  if (version > scripts.length) {
    const found = `The schema ${database.schemaName} has version ${version} of ${part}`;
    throw new Error(`${found}, but this release knows ${scripts.length}: upgrade the package`);
  }
}

/** It does not wait for a server that is away, since that is most often a wrong address. */
async function versionOf(database: Database, part: string): Promise<number> {
  const [server] = await database.once<{ encoding: string; major: number; isSetUp: boolean }>(
    `SELECT current_setting('server_encoding') AS encoding,
      current_setting('server_version_num')::integer / 10000 AS major,
      EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'ditto_schema')
        AS "isSetUp"`,
    [database.schemaName],
  );
  if (server?.encoding !== "UTF8") {
    throw new Error(`The database's encoding must be UTF8, but it is ${server?.encoding}`);
  }
  if (server.major < OLDEST_SERVER) {
    throw new Error(`Postgres ${OLDEST_SERVER} or later is needed, but this is ${server.major}`);
  }
  if (!server.isSetUp) return 0;
  const [found] = await database.once<{ version: number | null }>(
    `SELECT max(version) AS version FROM ${database.schema}.ditto_schema WHERE part = $1`,
    [part],
  );
  return found?.version ?? 0;
}

/**
 * One transaction. Whoever comes second fails on the version's row, and changes nothing.
 * `CREATE SCHEMA IF NOT EXISTS` would need a right to the database even if there is one.
 */
function step({ schema, schemaName }: Database, part: string, version: number, script = "") {
  return `
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SELECT pg_advisory_xact_lock(${LOCK_CLASS}, 0);
    DO $$ BEGIN
      IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${schemaName}') THEN
        CREATE SCHEMA ${schema};
      END IF;
    END $$;
    CREATE TABLE IF NOT EXISTS ${schema}.ditto_schema (
      part text, version integer, PRIMARY KEY (part, version)
    );
    INSERT INTO ${schema}.ditto_schema VALUES ('${part}', ${version});
    ${script}`;
}
