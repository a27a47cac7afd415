/** `--store postgres://...`: the optional package on a pool of our own. Nothing shows the password. */

import type { RunStore, SqliteMemory } from "../backends/index.js";
import { markedAsStrict } from "../internal/index.js";
import { CommandError, messageOf, UsageError } from "./failure.js";

const PACKAGE = "@codesoul-co/ditto-postgres";
const DRIVER = "pg";
const CONNECT_TIMEOUT_MS = 10_000;
const URL_PARTS = /^([a-z][a-z\d+.-]+:\/\/)(?:([^/?#]*)@)?([^?#]*)(?:\?([^#]*))?(#.*)?$/is;

type Open<Store> = (pool: object, options: { schema: string | undefined }) => Promise<Store>;

interface Package {
  openPostgresRunStore: Open<RunStore>;
  openPostgresMemory: Open<SqliteMemory>;
}

/** Any other URL is refused, or it would become the name of a folder, with its password. */
export function isPostgres(store: string): boolean {
  const [, scheme, , ...rest] = URL_PARTS.exec(store) ?? [];
  if (!scheme) return false;
  if (!/^postgres(ql)?:/i.test(scheme)) {
    throw new UsageError("--store takes the path of a file, or a URL that begins with postgres://");
  }
  // Part of the password would be taken for a host or a database, which errors name.
  if (rest.join().includes("@")) {
    const hint = "in a password, write / as %2F, ? as %3F and # as %23; elsewhere, write @ as %40";
    throw new UsageError("the URL of --store has an @ after its host", hint);
  }
  return true;
}

export function withoutPassword(url: string): string {
  const [, scheme, account, place, query] = URL_PARTS.exec(url) ?? [];
  const user = account?.split(":")[0];
  const settings = [...new URLSearchParams(query)].filter(([name]) => !/password/i.test(name));
  const rest = settings.length > 0 ? `?${new URLSearchParams(settings)}` : "";
  return `${scheme}${user ? `${user}@` : ""}${place}${rest}`;
}

export function openPostgresRuns(url: string): Promise<RunStore> {
  return open(url, (found) => found.openPostgresRunStore);
}

/** It connects when a Node first uses it, and again at the next use if that fails. */
export function postgresMemory(url: string): SqliteMemory {
  let opening: Promise<SqliteMemory> | undefined;
  const opened = () =>
    (opening ??= open(url, (found) => found.openPostgresMemory).catch((error) => {
      opening = undefined;
      throw error;
    }));
  const methods = (["get", "query", "search", "write", "update", "delete"] as const).map((name) => [
    name,
    async (...values: [never, never]) => (await opened()).store[name](...values),
  ]);
  return {
    store: markedAsStrict(Object.fromEntries(methods)),
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}

/** Closing the store ends its pool. */
async function open<Store extends { close(): Promise<void> }>(
  url: string,
  choose: (found: Package) => Open<Store>,
): Promise<Store> {
  const [found, driver] = await Promise.all([import(PACKAGE), import(DRIVER)]).catch((error) => {
    if (error?.code !== "ERR_MODULE_NOT_FOUND") throw error;
    const hint = `npm install ${PACKAGE} ${DRIVER}`;
    throw new CommandError("a store on Postgres needs two more packages beside this one", hint);
  });
  const schema = new URLSearchParams(URL_PARTS.exec(url)?.[4]).get("schema") ?? undefined;
  const pool = new driver.default.Pool({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    allowExitOnIdle: true,
  });
  try {
    const store = await choose(found)(pool, { schema });
    return { ...store, close: () => store.close().finally(() => pool.ending || pool.end()) };
  } catch (error) {
    await pool.end();
    const cause = messageOf(error);
    const hint = /password/i.test(cause) ? "export PGPASSWORD, or put it in the URL" : undefined;
    throw new CommandError(`cannot open ${withoutPassword(url)}: ${cause}`, hint);
  }
}
