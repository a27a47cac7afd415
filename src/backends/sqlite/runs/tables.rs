//! The SQL of `version-2.sql`.

use rusqlite::{Connection, OptionalExtension, Params, params};

use super::Holders;
use crate::backends::sqlite::failure::Outcome;
use crate::runs::storage::{
    Appended, Batch, Created, EntryRange, Head, Holder, Holding, NewRun, Only, PieceName, RunKey,
    RunRange, StoredEntry, StoredRun,
};

/// A holder that was never alive.
const DEAD: i64 = 0;

fn execute(connection: &Connection, sql: &str, parameters: impl Params) -> Outcome<usize> {
    Ok(connection.prepare_cached(sql)?.execute(parameters)?)
}

fn exists(connection: &Connection, run: RunKey) -> Outcome<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM run_heads WHERE key = ?")?.exists([run])?)
}

pub fn create(connection: &Connection, run: &NewRun, holder: i64) -> Outcome<Created> {
    if let Some((source, _)) = run.source
        && !exists(connection, source)?
    {
        return Ok(Created::SourceIsGone);
    }
    let sql = "INSERT INTO run_heads VALUES (NULL, ?, ?, ?, ?, NULL, 0, '', 0, '') ON CONFLICT DO NOTHING";
    if execute(connection, sql, (&run.id, &run.user, holder, run.batch.head.updated_at))? == 0 {
        return Ok(Created::IdIsTaken);
    }
    let key = connection.last_insert_rowid();
    if let Some((source, count)) = run.source {
        for sql in [
            "INSERT INTO run_entries SELECT ?, number, kind, body FROM run_entries
            WHERE run = ? AND number < ? ORDER BY number",
            "INSERT INTO run_value_uses SELECT ?, value, first_entry FROM run_value_uses
            WHERE run = ? AND first_entry < ?",
        ] {
            execute(connection, sql, (key, source, count as i64))?;
        }
    }
    append(connection, key, &run.batch, holder, run.then).map(|_| Created::Run(key))
}

pub fn append(
    connection: &Connection,
    run: RunKey,
    Batch { head, entry_count, entries, pieces }: &Batch,
    holder: i64,
    then: Holding,
) -> Outcome<Appended> {
    let sql = "
        UPDATE run_heads SET holder = ?, updated_at = ?, status = ?, entry_count = ?, header = ?
        WHERE key = ? AND holder = ?";
    let (next, count) = ((then == Holding::Keep).then_some(holder), *entry_count as i64);
    let row = params![next, head.updated_at, head.status, count, head.header, run, holder];
    if execute(connection, sql, row)? == 0 {
        return Ok(Appended::NotHeld);
    }
    for StoredEntry { number, kind, body } in entries {
        let sql = "INSERT INTO run_entries VALUES (?, ?, ?, ?)";
        execute(connection, sql, (run, *number as i64, kind, body))?;
    }
    for piece in pieces {
        let name = piece.name.to_be_bytes();
        let sql = "INSERT INTO run_values (name, text) VALUES (?, ?) ON CONFLICT DO NOTHING";
        execute(connection, sql, (name, &piece.text))?;
        let sql = "
            INSERT INTO run_value_uses VALUES (?, (SELECT key FROM run_values WHERE name = ?), ?)
            ON CONFLICT DO UPDATE SET first_entry = min(first_entry, excluded.first_entry)";
        execute(connection, sql, (run, name, piece.first_entry as i64))?;
    }
    let sql = "SELECT 1 FROM run_heads WHERE key = ? AND cancelled_at IS NOT NULL";
    let is_cancelled = connection.prepare_cached(sql)?.exists([run])?;
    Ok(if is_cancelled { Appended::DoneButCancelled } else { Appended::Done })
}

pub fn cancel(connection: &Connection, run: RunKey, at: i64) -> Outcome<()> {
    let sql = "UPDATE run_heads SET cancelled_at = ? WHERE key = ? AND cancelled_at IS NULL";
    execute(connection, sql, [at, run]).map(drop)
}

pub fn set_holder(connection: &Connection, run: RunKey, holder: i64) -> Outcome<()> {
    execute(connection, "UPDATE run_heads SET holder = ? WHERE key = ?", [holder, run]).map(drop)
}

pub fn orphan(connection: &Connection, run: RunKey, holder: i64) -> Outcome<()> {
    let sql = "UPDATE run_heads SET holder = ? WHERE key = ? AND holder = ?";
    execute(connection, sql, [DEAD, run, holder]).map(drop)
}

pub fn find(connection: &Connection, holders: &Holders, id: &str) -> Outcome<Option<StoredRun>> {
    Ok(select(connection, holders, "SELECT * FROM run_heads WHERE id = ?", [id])?.pop())
}

pub fn list(
    connection: &Connection,
    holders: &Holders,
    range: &RunRange,
) -> Outcome<Vec<StoredRun>> {
    // SQLite uses a partial index only for a query that spells out its condition.
    let (table, only, status) = match range.only {
        Only::All => ("", "TRUE", None),
        Only::Cancelled => ("", "cancelled_at IS NOT NULL", None),
        Only::HeldOr(status @ ("running" | "interrupted")) => (
            "INDEXED BY run_heads_in_progress",
            "holder IS NOT NULL OR (status = 'interrupted' AND cancelled_at IS NULL)",
            Some(status),
        ),
        Only::HeldAndCancelled => (
            "INDEXED BY run_heads_in_progress",
            "(holder IS NOT NULL OR (status = 'interrupted' AND cancelled_at IS NULL))
            AND cancelled_at IS NOT NULL",
            None,
        ),
        Only::HeldOr(status) => ("", "TRUE", Some(status)),
    };
    // The `+` keeps SQLite from going through all of a user's runs, in the order that is asked for.
    let narrowed = match (&range.prefix, &range.user) {
        (Some(_), _) => {
            "id >= ?5 AND id < ?5 || CAST(x'ff' AS TEXT) AND (?3 IS NULL OR +user = ?3)"
        }
        (None, Some(_)) => "user = ?3 AND ?5 IS NULL",
        (None, None) => "?5 IS NULL",
    };
    let key = if range.prefix.is_some() { "+key" } else { "key" };
    let sql = format!(
        "SELECT * FROM run_heads {table} WHERE {key} < ?1 AND ({only}) AND {narrowed}
        AND (?2 IS NULL OR status = ?2 OR holder IS NOT NULL) ORDER BY {key} DESC LIMIT ?4"
    );
    select(
        connection,
        holders,
        &sql,
        (range.before, status, &range.user, range.limit as i64, &range.prefix),
    )
}

fn select(
    connection: &Connection,
    holders: &Holders,
    sql: &str,
    parameters: impl Params,
) -> Outcome<Vec<StoredRun>> {
    let mut statement = connection.prepare_cached(sql)?;
    let runs = statement.query_and_then(parameters, |row| {
        let (key, id, _user, holder, created_at, cancelled_at, updated_at, status, count, header):
            (_, _, String, _, _, _, _, _, _, _) = row.try_into()?;
        let (holder, head) = (holders.of(key, holder)?, Head { status, updated_at, header });
        let entry_count = i64::unsigned_abs(count);
        Ok(StoredRun { key, id, holder, created_at, cancelled_at, entry_count, head })
    });
    runs?.collect()
}

pub fn entries(
    connection: &Connection,
    run: RunKey,
    EntryRange { numbers, kinds, limit }: &EntryRange,
) -> Outcome<Option<Vec<StoredEntry>>> {
    let sql = "
        SELECT number, kind, body FROM run_entries
        WHERE run = ?1 AND number >= ?2 AND number < ?3 AND (?4 = '' OR instr(?4, kind))
        ORDER BY number LIMIT ?5";
    let range =
        params![run, numbers.start as i64, numbers.end as i64, kinds.join(" "), *limit as i64];
    let mut statement = connection.prepare_cached(sql)?;
    let entries = statement.query_map(range, |row| {
        let (number, kind, body) = row.try_into()?;
        Ok(StoredEntry { number: i64::unsigned_abs(number), kind, body })
    });
    let entries = entries?.collect::<Result<_, _>>()?;
    Ok(exists(connection, run)?.then_some(entries))
}

pub fn pieces(connection: &Connection, names: &[PieceName]) -> Outcome<Vec<(PieceName, String)>> {
    let mut select = connection.prepare_cached("SELECT text FROM run_values WHERE name = ?")?;
    let mut found = Vec::with_capacity(names.len());
    for &name in names {
        let text = select.query_row([name.to_be_bytes()], |row| row.get(0)).optional()?;
        found.extend(text.map(|text| (name, text)));
    }
    Ok(found)
}

pub fn delete(
    connection: &Connection,
    holders: &Holders,
    runs: &[StoredRun],
) -> Outcome<Vec<String>> {
    let mut deleted = Vec::new();
    for run in runs.iter().filter(|run| run.holder != Holder::Alive) {
        if find(connection, holders, &run.id)?.as_ref() != Some(run) {
            continue;
        }
        for sql in [
            "DELETE FROM run_values WHERE key IN (SELECT value FROM run_value_uses WHERE run = ?1)
            AND NOT EXISTS (SELECT 1 FROM run_value_uses WHERE value = key AND run != ?1)",
            "DELETE FROM run_value_uses WHERE run = ?",
            "DELETE FROM run_entries WHERE run = ?",
            "DELETE FROM run_heads WHERE key = ?",
        ] {
            execute(connection, sql, [run.key])?;
        }
        deleted.push(run.id.clone());
    }
    Ok(deleted)
}
