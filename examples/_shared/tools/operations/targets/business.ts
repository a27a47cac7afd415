// The company's records, in `business.sqlite`. The Agent's own Memory is another file.

import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";

const SEED = `
  CREATE TABLE orders (
    tenant TEXT, id TEXT, customer TEXT, status TEXT, totalCents INTEGER, PRIMARY KEY (tenant, id)
  );
  CREATE TABLE inventory (tenant TEXT, sku TEXT, units INTEGER, PRIMARY KEY (tenant, sku));
  CREATE TABLE tickets (tenant TEXT, id TEXT, status TEXT, version INTEGER, PRIMARY KEY (tenant, id));
  CREATE TABLE idempotency (
    tenant TEXT, key TEXT, ticket TEXT, status TEXT, version INTEGER, PRIMARY KEY (tenant, key)
  );
  CREATE TABLE mail (
    messageId TEXT PRIMARY KEY, recipient TEXT, subject TEXT, body TEXT, deliveries INTEGER
  );

  INSERT INTO orders VALUES
    ('acme', 'A-1001', 'Northwind', 'paid', 12900),
    ('acme', 'A-1002', 'Northwind', 'unpaid', 4500),
    ('acme', 'A-1003', 'Contoso', 'unpaid', 30000),
    ('globex', 'A-1001', 'Northwind', 'unpaid', 99900);
  INSERT INTO inventory VALUES ('acme', 'LAMP-7', 42);
  INSERT INTO tickets VALUES ('acme', 'T-204', 'open', 3), ('globex', 'T-204', 'open', 3);
`;

/** Only `rwc` creates the file, so a lost database is an error and not an empty company. */
function open(directory: string, mode: "ro" | "rw" | "rwc") {
  const url = new URL(`?mode=${mode}`, pathToFileURL(join(directory, "business.sqlite")));
  return new DatabaseSync(url, { timeout: 5000 });
}

export function seedBusiness(directory: string): void {
  using database = open(directory, "rwc");
  database.exec(`BEGIN; ${SEED} COMMIT;`);
}

/** Runs one statement on a read-only connection. Values are bound, and never become SQL. */
export function select(directory: string, sql: string, ...values: (string | number)[]) {
  using database = open(directory, "ro");
  return database
    .prepare(sql)
    .all(...values)
    .map((row) => ({ ...row }) as Record<string, string | number>);
}

/** Commits all that `change` does. If it throws, closing the connection rolls it back. */
export function transaction<T>(directory: string, change: (database: DatabaseSync) => T): T {
  using database = open(directory, "rw");
  database.exec("BEGIN IMMEDIATE");
  const result = change(database);
  database.exec("COMMIT");
  return result;
}
