/** A run as it is stored, and as its client sees it. */

import { createHash } from "node:crypto";
import type { Run, RunSummary } from "../backends/runs/types.js";
import { withSafeError } from "../internal/index.js";
import type { User } from "./context.js";

/** Of a new run. It has no slash, so it cannot pass for the stored id of somebody's run. */
export const RUN_ID = /^[A-Za-z0-9][\w.:@-]{0,127}$/;

/** What a user's run ids begin with in the store. Their idempotency keys differ with it. */
export function scopeOf(user: User): string {
  if (user === undefined) return "";
  if (/^[\w.:@|+-]{1,100}$/.test(user)) return `${user}/`;
  return `~${createHash("sha256").update(user, "utf16le").digest("hex")}/`;
}

/** Under `server` in the metadata of every run that a server started. */
export interface ServerMetadata {
  /** The client's own. */
  readonly metadata?: unknown;
  /** What the route that started it keeps for itself. */
  readonly origin?: unknown;
}

export function serverMetadataOf({ metadata }: RunSummary): ServerMetadata | undefined {
  return (metadata as { server?: ServerMetadata } | null | undefined)?.server;
}

/** `definition` and `origin` are not enumerable, so they are sent only on purpose. */
export type Served<Stored> = Omit<Stored, "user"> & Pick<ServerMetadata, "origin">;
export type ServedRun = Served<Run>;
export type ServedSummary = Served<RunSummary>;

export function viewOf<Stored extends RunSummary>(stored: Stored): Served<Stored> {
  const { user, metadata: _, definition, forkedFrom, ...rest } = stored as RunSummary as Run;
  const { metadata, origin } = serverMetadataOf(stored) ?? {};
  const clientId = (id: string) => id.slice(scopeOf(user).length);
  const view = withSafeError({
    ...rest,
    id: clientId(rest.id),
    ...(metadata !== undefined && { metadata }),
    ...(forkedFrom && { forkedFrom: { ...forkedFrom, id: clientId(forkedFrom.id) } }),
  });
  const hidden = { definition: { value: definition }, origin: { value: origin } };
  return Object.defineProperties(view, hidden) as unknown as Served<Stored>;
}
