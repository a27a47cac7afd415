/** The tables of the run store, by version. A version that has been released never changes. */

import { LOCK_CLASS } from "../database.js";

/** Of a row of `run_heads`. After a restart of the server, each holder has a whole lease to return. */
export const IS_ALIVE = `coalesce(
  greatest(renewed_at, pg_postmaster_start_time()) + lease > clock_timestamp(), false)`;

export const IS_IN_PROGRESS =
  "(lease IS NOT NULL OR (status = 'interrupted' AND cancelled_at IS NULL))";

/** An entry of an index has room for no more. */
export const indexedPartOf = (text: string) => `left(${text}, 256)`;

export const runScripts = (schema: string) => [tables(schema) + write(schema) + remove(schema)];

const tables = (schema: string) => `
CREATE TABLE ${schema}.run_heads (
  key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id text COLLATE "C" NOT NULL UNIQUE,
  user_name text COLLATE "C" NOT NULL,
  claim uuid NOT NULL,             -- New each time that the run is taken. Writes must name it.
  lease interval,                  -- Null without a holder, and zero if that gave up.
  renewed_at timestamptz NOT NULL,
  writes bigint NOT NULL,          -- So that a write which is sent twice counts once.
  created_at bigint NOT NULL,      -- These three are Unix milliseconds.
  cancelled_at bigint,
  updated_at bigint NOT NULL,
  status text NOT NULL,
  entry_count bigint NOT NULL,
  header text NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX run_heads_by_user ON ${schema}.run_heads (${indexedPartOf("user_name")}, key);
CREATE INDEX run_heads_in_progress ON ${schema}.run_heads (key) WHERE ${IS_IN_PROGRESS};
CREATE INDEX run_heads_unfinished ON ${schema}.run_heads (status, key) WHERE status <> 'completed';
CREATE INDEX run_heads_cancelled ON ${schema}.run_heads (key) WHERE cancelled_at IS NOT NULL;

CREATE TABLE ${schema}.run_entries (
  run bigint, number bigint, kind text NOT NULL, body text NOT NULL, PRIMARY KEY (run, number)
);

CREATE TABLE ${schema}.run_values (name uuid PRIMARY KEY, text text NOT NULL);

CREATE TABLE ${schema}.run_value_uses (
  run bigint, name uuid, first_entry bigint NOT NULL, PRIMARY KEY (run, name)
);
CREATE INDEX run_value_users ON ${schema}.run_value_uses (name);
`;

/** Keeps a piece from being deleted as unused while a write that finds it there has yet to commit. */
const piecesLock = (schema: string) =>
  `${LOCK_CLASS}, '${schema}.run_values'::regclass::oid::integer`;

/**
 * Any number of creations and appends, with an outcome for each. A connection keeps a function's
 * plans, and one that was made while the tables were small must not scan them once they are large.
 */
const write = (schema: string) => `
CREATE FUNCTION ${schema}.write_runs(batches jsonb, names uuid[], texts text[], term interval)
RETURNS TABLE (outcome text, run_key bigint) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  batch record;
  head record;
  used uuid[] := '{}';
BEGIN
  IF current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', 'on', true);
  END IF;
  FOR batch IN SELECT * FROM jsonb_to_recordset(batches) AS (
    key bigint, claim uuid, writes bigint, id text, "user" text, source bigint, copied bigint,
    status text, "updatedAt" bigint, header text, "entryCount" bigint, keeps boolean,
    entries jsonb, names uuid[], "firstEntries" bigint[]
  ) LOOP
    run_key := batch.key;
    IF run_key IS NULL THEN
      SELECT key, claim INTO head FROM ${schema}.run_heads WHERE id = batch.id;
      IF NOT FOUND THEN
        IF batch.source IS NOT NULL THEN
          PERFORM FROM ${schema}.run_heads WHERE key = batch.source FOR KEY SHARE;
          IF NOT FOUND THEN
            outcome := 'sourceIsGone'; RETURN NEXT; CONTINUE;
          END IF;
        END IF;
        INSERT INTO ${schema}.run_heads VALUES (
          DEFAULT, batch.id, batch."user", batch.claim, CASE WHEN batch.keeps THEN term END,
          clock_timestamp(), batch.writes, batch."updatedAt", NULL, batch."updatedAt",
          batch.status, batch."entryCount", batch.header
        ) ON CONFLICT DO NOTHING RETURNING key INTO run_key;
        IF NOT FOUND THEN
          SELECT key, claim INTO head FROM ${schema}.run_heads WHERE id = batch.id;
        END IF;
      END IF;
      IF run_key IS NULL THEN
        outcome := CASE WHEN head.claim = batch.claim THEN 'done' ELSE 'idIsTaken' END;
        run_key := head.key; RETURN NEXT; CONTINUE;
      END IF;
      IF batch.source IS NOT NULL THEN
        INSERT INTO ${schema}.run_entries SELECT run_key, number, kind, body
        FROM ${schema}.run_entries WHERE run = batch.source AND number < batch.copied;
        INSERT INTO ${schema}.run_value_uses SELECT run_key, name, first_entry
        FROM ${schema}.run_value_uses WHERE run = batch.source AND first_entry < batch.copied;
      END IF;
      outcome := 'done';
    ELSE
      UPDATE ${schema}.run_heads SET
        lease = CASE WHEN batch.keeps THEN lease END, renewed_at = clock_timestamp(),
        writes = batch.writes, updated_at = batch."updatedAt", status = batch.status,
        entry_count = batch."entryCount", header = batch.header
      WHERE key = run_key AND claim = batch.claim AND writes = batch.writes - 1 AND lease > '0'
      RETURNING CASE WHEN cancelled_at IS NULL THEN 'done' ELSE 'doneButCancelled' END INTO outcome;
      IF NOT FOUND THEN
        SELECT CASE WHEN cancelled_at IS NULL THEN 'done' ELSE 'doneButCancelled' END INTO outcome
        FROM ${schema}.run_heads
        WHERE key = run_key AND claim = batch.claim AND writes = batch.writes;
        outcome := coalesce(outcome, 'notHeld'); RETURN NEXT; CONTINUE;
      END IF;
    END IF;
    INSERT INTO ${schema}.run_entries
    SELECT run_key, * FROM jsonb_to_recordset(batch.entries) AS (number bigint, kind text, body text);
    IF batch.names <> '{}' THEN
      INSERT INTO ${schema}.run_value_uses AS uses
      SELECT run_key, name, min(first_entry)
      FROM unnest(batch.names, batch."firstEntries") AS piece (name, first_entry) GROUP BY name
      ON CONFLICT (run, name) DO UPDATE SET first_entry = excluded.first_entry
      WHERE excluded.first_entry < uses.first_entry;
      used := used || batch.names;
    END IF;
    RETURN NEXT;
  END LOOP;
  IF used <> '{}' THEN
    PERFORM pg_advisory_xact_lock_shared(${piecesLock(schema)});
    -- In one order for all, so that two instances never wait for each other.
    INSERT INTO ${schema}.run_values
    SELECT * FROM unnest(names, texts) AS piece (name, text)
    WHERE (name IN (SELECT unnest(used))) IS TRUE ORDER BY name ON CONFLICT DO NOTHING;
  END IF;
END $$;
`;

/** Needs READ COMMITTED, so that it sees the uses which were committed while it waited. */
const remove = (schema: string) => `
CREATE FUNCTION ${schema}.delete_runs(runs jsonb)
RETURNS SETOF text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  seen record;
  gone text;
  freed uuid[] := '{}';
BEGIN
  FOR seen IN SELECT * FROM jsonb_to_recordset(runs) AS (
    key bigint, status text, "updatedAt" bigint, "cancelledAt" bigint, "entryCount" bigint
  ) LOOP
    DELETE FROM ${schema}.run_heads
    WHERE key = seen.key AND NOT ${IS_ALIVE}
      AND (status, updated_at, cancelled_at, entry_count) IS NOT DISTINCT FROM
        (seen.status, seen."updatedAt", seen."cancelledAt", seen."entryCount")
    RETURNING id INTO gone;
    CONTINUE WHEN NOT FOUND;
    DELETE FROM ${schema}.run_entries WHERE run = seen.key;
    WITH uses AS (DELETE FROM ${schema}.run_value_uses WHERE run = seen.key RETURNING name)
    SELECT freed || array_agg(name) INTO freed FROM uses;
    RETURN NEXT gone;
  END LOOP;
  IF freed <> '{}' THEN
    PERFORM pg_advisory_xact_lock(${piecesLock(schema)});
    DELETE FROM ${schema}.run_values piece WHERE name = ANY (freed)
      AND NOT EXISTS (SELECT FROM ${schema}.run_value_uses WHERE name = piece.name OFFSET 0);
  END IF;
END $$;
`;
