/** Where the command keeps its runs. */

import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { openRunStore, type RunStatus, type RunStore } from "../backends/index.js";
import { CommandError, UsageError } from "./failure.js";
import { isPostgres, openPostgresRuns, withoutPassword } from "./postgres.js";
import { makeFolderOf, OWN_FOLDER } from "./privacy.js";

/** To be spread into the options of a command that uses the store. */
export const STORE_OPTION = {
  store: { value: "PLACE", help: "A file or a postgres:// URL (default: .ditto/runs.sqlite)" },
} as const;

export const ID_OPTION = {
  id: { value: "NAME", help: "The id of the new run (default: a random one)" },
} as const;

export const USER_OPTION = {
  user: { value: "NAME", help: "Whose threads the agent nodes use" },
} as const;

/** An empty name is most often a variable that was not set, and must not reach everyone's threads. */
export function userOf({ user }: { readonly user?: string }): { user?: string } {
  if (user?.trim() === "") throw new UsageError("--user is empty");
  return user === undefined ? {} : { user };
}

export const STATUS_OPTION = {
  status: { value: "STATUS", help: "Only runs that are, say, failed, suspended or completed" },
} as const;

/** The store refuses a status that there is not. */
export function statusOf({ status }: { readonly status?: string }): { status?: RunStatus } {
  return status === undefined ? {} : { status: status as RunStatus };
}

interface StoreChoice {
  readonly store?: string | undefined;
}

export function storePath({ store }: StoreChoice): string {
  return store ?? `${OWN_FOLDER}/runs.sqlite`;
}

/** What another command needs to be told to find the same store. */
export function storeWords({ store }: StoreChoice): string[] {
  if (store === undefined) return [];
  return ["--store", isPostgres(store) ? withoutPassword(store) : store];
}

/** The default MEMORY Worker keeps its records beside the runs: in a file, or at the same URL. */
export function memoryPath(choice: StoreChoice): string {
  const store = storePath(choice);
  return isPostgres(store) ? store : resolve(dirname(store), "memory.sqlite");
}

/** Whether opening the store at `place` would make a new file. */
export function isMissing(place: string): boolean {
  return !isPostgres(place) && !existsSync(place);
}

/** Short enough to type. */
export function newId({ id }: { readonly id?: string }): string {
  return id ?? randomBytes(6).toString("hex");
}

/** Lends `use` a store that exists, so that a command in the wrong folder leaves nothing there. */
export function withStore<T>(
  choice: StoreChoice,
  use: (store: RunStore) => Promise<T>,
): Promise<T> {
  if (isMissing(storePath(choice))) {
    const hint = "go to the folder where the run was started, or give --store";
    throw new CommandError(`there is no run store at ${storePath(choice)}`, hint);
  }
  return withNewStore(choice, use);
}

/** Like `withStore`, but makes the store if there is none. */
export async function withNewStore<T>(
  choice: StoreChoice,
  use: (store: RunStore) => Promise<T>,
): Promise<T> {
  const store = await open(storePath(choice));
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

async function open(place: string): Promise<RunStore> {
  if (isPostgres(place)) return openPostgresRuns(place);
  makeFolderOf(place);
  // A resume or a host module may change the working directory.
  return openRunStore(resolve(place));
}
