//! The SQL of runs and their boundaries. A run is known by its `key` once it has been found.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::pieces::Pieces;
use super::rows::Rows;
use super::values::{self, Written};
use super::{journal, now, refusal};
use crate::backends::sqlite::failure::Outcome;

/// The tables whose rows belong to a run.
const HISTORY: [&str; 2] = ["run_calls", "run_boundaries"];

/// The columns of a `RunSummary`.
const SUMMARY: &str = "
    id, agent_id AS agentId, iif(holder IS NULL, status, 'running') AS status,
    created_at AS createdAt, updated_at AS updatedAt, iteration,
    (SELECT count(*) FROM run_calls WHERE run = runs.key AND status != 'skipped') AS callCount,
    (SELECT CAST(json_group_object(counter, total) AS BLOB) FROM (
        SELECT counts.key AS counter, total(counts.value) AS total
        FROM run_calls, json_each(CAST(usage AS TEXT)) AS counts
        WHERE run = runs.key GROUP BY counter
    )) AS usage,
    metadata, forked_from AS forkedFrom,
    iif(holder IS NULL AND status = 'failed', error, NULL) AS error";

#[derive(Default)]
pub struct NewRun {
    pub id: String,
    pub agent_id: String,
    pub status: &'static str,
    pub iteration: i64,
    pub definition: Written,
    pub input: Written,
    pub metadata: Written,
    pub forked_from: Written,
    pub checkpoint: Written,
}

/// The conditions of `list` and `prune`.
#[derive(Default)]
pub struct Selection {
    /// A JSON array.
    pub ids: Option<String>,
    pub status: Option<&'static str>,
    pub before: Option<f64>,
    pub skip: i64,
    pub limit: Option<i64>,
}

pub fn find(connection: &Connection, id: &str) -> Outcome<i64> {
    let mut select = connection.prepare_cached("SELECT key FROM runs WHERE id = ?")?;
    let key = select.query_row([id], |row| row.get(0)).optional()?;
    key.ok_or_else(|| refusal("RUN_NOT_FOUND", format!("There is no run {id}")))
}

pub fn insert(connection: &Connection, run: &NewRun) -> Outcome<i64> {
    let sql = "
        INSERT INTO runs (id, agent_id, status, created_at, updated_at, iteration,
                          definition, input, metadata, forked_from, checkpoint)
        VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (id) DO NOTHING";
    let inserted = connection.prepare_cached(sql)?.execute(params![
        run.id,
        run.agent_id,
        run.status,
        now() as i64,
        run.iteration,
        run.definition.keep(connection)?,
        run.input.keep(connection)?,
        run.metadata.keep(connection)?,
        run.forked_from.keep(connection)?,
        run.checkpoint.keep(connection)?,
    ])?;
    if inserted == 0 {
        return Err(refusal("RUN_EXISTS", format!("There is already a run {}", run.id)));
    }
    Ok(connection.last_insert_rowid())
}

/// One row: a `RunSummary`, with `definition`, `input`, `result` and `checkpoint`.
pub fn run(connection: &Connection, run: i64) -> Outcome<Rows> {
    let sql =
        format!("SELECT {SUMMARY}, definition, input, result, checkpoint FROM runs WHERE key = ?");
    Rows::read(connection, &sql, [run])
}

pub fn list(connection: &Connection, selection: &Selection) -> Outcome<Rows> {
    Rows::read(connection, &selection.sql(SUMMARY, "true"), selection.parameters())
}

/// The keys and ids of the selected runs that nobody holds.
pub fn idle(connection: &Connection, selection: &Selection) -> Outcome<Vec<(i64, String)>> {
    let mut select = connection.prepare_cached(&selection.sql("key, id", "holder IS NULL"))?;
    let found = select.query_map(selection.parameters(), |row| row.try_into())?;
    Ok(found.collect::<Result<_, _>>()?)
}

impl Selection {
    fn sql(&self, columns: &str, condition: &str) -> String {
        format!(
            "SELECT {columns} FROM runs WHERE {condition}
                AND (?1 IS NULL OR id IN (SELECT value FROM json_each(?1)))
                AND (?2 IS NULL OR iif(holder IS NULL, status, 'running') = ?2)
                AND (?3 IS NULL OR updated_at < ?3)
            ORDER BY key DESC LIMIT ?4 OFFSET ?5"
        )
    }

    fn parameters(&self) -> impl Params {
        (&self.ids, self.status, self.before, self.limit.unwrap_or(-1), self.skip)
    }
}

/// Makes `holder` the run's holder, unless it has one.
pub fn claim(connection: &Connection, run: i64, holder: i64) -> Outcome<bool> {
    let sql = "UPDATE runs SET holder = ? WHERE key = ? AND holder IS NULL";
    Ok(connection.prepare_cached(sql)?.execute([holder, run])? == 1)
}

pub fn is_held_by(connection: &Connection, run: i64, holder: i64) -> Outcome<bool> {
    let sql = "SELECT 1 FROM runs WHERE key = ? AND holder = ?";
    Ok(connection.prepare_cached(sql)?.exists([run, holder])?)
}

pub fn unclaim(connection: &Connection, run: i64) -> Outcome<()> {
    connection.prepare_cached("UPDATE runs SET holder = NULL WHERE key = ?")?.execute([run])?;
    Ok(())
}

pub fn holders(connection: &Connection) -> Outcome<Vec<i64>> {
    let sql = "SELECT DISTINCT holder FROM runs WHERE holder IS NOT NULL";
    let mut select = connection.prepare_cached(sql)?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Frees the runs of a `holder` that will write no more, or `only` one of them.
pub fn interrupt(connection: &Connection, holder: i64, only: Option<i64>) -> Outcome<()> {
    let sql = "
        UPDATE runs SET holder = NULL, status = iif(result IS NULL, 'interrupted', status)
        WHERE holder = ?1 AND (?2 IS NULL OR key = ?2)";
    connection.execute(sql, (holder, only))?;
    Ok(())
}

pub fn set_checkpoint(
    connection: &Connection,
    run: i64,
    iteration: i64,
    checkpoint: &Written,
) -> Outcome<()> {
    // Kept before the last is released, so that what they share stays in place.
    let checkpoint = checkpoint.keep(connection)?;
    release_values(connection, "SELECT checkpoint FROM runs WHERE key = ?", [run])?;
    let sql = "UPDATE runs SET checkpoint = ?, iteration = ?, updated_at = ? WHERE key = ?";
    connection.prepare_cached(sql)?.execute((checkpoint, iteration, now() as i64, run))?;
    Ok(())
}

pub fn set_ending(
    connection: &Connection,
    run: i64,
    status: &str,
    [result, error]: &[Written; 2],
) -> Outcome<()> {
    release_values(connection, "SELECT result, error FROM runs WHERE key = ?", [run])?;
    let (result, error) = (result.keep(connection)?, error.keep(connection)?);
    let sql = "UPDATE runs SET status = ?, result = ?, error = ?, updated_at = ? WHERE key = ?";
    connection.prepare_cached(sql)?.execute((status, result, error, now() as i64, run))?;
    Ok(())
}

pub fn add_boundary(
    connection: &Connection,
    run: i64,
    iteration: i64,
    progress: &Written,
) -> Outcome<()> {
    let sql = "INSERT INTO run_boundaries VALUES (?, ?, ?, NULL)";
    connection.prepare_cached(sql)?.execute((run, iteration, progress.keep(connection)?))?;
    Ok(())
}

pub fn set_update(
    connection: &Connection,
    run: i64,
    iteration: i64,
    update: &Written,
) -> Outcome<()> {
    let old = "SELECT state_update FROM run_boundaries WHERE run = ? AND iteration = ?";
    release_values(connection, old, [run, iteration])?;
    let sql = "UPDATE run_boundaries SET state_update = ? WHERE run = ? AND iteration = ?";
    connection.prepare_cached(sql)?.execute((update.keep(connection)?, run, iteration))?;
    Ok(())
}

/// `progress` and `update` of each boundary in order, or of just one.
pub fn boundaries(connection: &Connection, run: i64, only: Option<i64>) -> Outcome<Rows> {
    let sql = "
        SELECT progress, state_update AS \"update\" FROM run_boundaries
        WHERE run = ? AND iteration BETWEEN ? AND ? ORDER BY iteration";
    Rows::read(connection, sql, [run, only.unwrap_or(0), only.unwrap_or(i64::MAX)])
}

/// `iteration` and `update` of the boundaries from `since` on that have one.
pub fn updates(connection: &Connection, run: i64, since: i64) -> Outcome<Rows> {
    let sql = "
        SELECT iteration, state_update AS \"update\" FROM run_boundaries
        WHERE run = ? AND iteration >= ? AND state_update IS NOT NULL";
    Rows::read(connection, sql, [run, since])
}

/// Graphs finished so far.
pub fn iteration(connection: &Connection, run: i64) -> Outcome<i64> {
    let mut select = connection.prepare_cached("SELECT iteration FROM runs WHERE key = ?")?;
    Ok(select.query_row([run], |row| row.get(0))?)
}

/// Gives the new run `to` the calls and boundaries of `from`, as far as the boundary `iteration`.
pub fn copy_history(connection: &Connection, from: i64, to: i64, iteration: i64) -> Outcome<()> {
    journal::copy(connection, from, to, iteration)?;
    let sql = "
        INSERT INTO run_boundaries SELECT ?2, iteration, progress, state_update
        FROM run_boundaries WHERE run = ?1 AND iteration <= ?3";
    connection.execute(sql, [from, to, iteration])?;
    for table in HISTORY {
        let rows = format!("SELECT * FROM {table} WHERE run = ?");
        each_value(connection, &rows, [to], |text| {
            values::retain(connection, text, &Pieces::default())
        })?;
    }
    Ok(())
}

/// Does nothing if the run is gone or has been claimed.
pub fn delete(connection: &Connection, run: i64) -> Outcome<bool> {
    let sql = "SELECT 1 FROM runs WHERE key = ? AND holder IS NULL";
    if !connection.prepare_cached(sql)?.exists([run])? {
        return Ok(false);
    }
    for (table, column) in HISTORY.map(|table| (table, "run")).into_iter().chain([("runs", "key")])
    {
        release_values(connection, &format!("SELECT * FROM {table} WHERE {column} = ?"), [run])?;
        connection.execute(&format!("DELETE FROM {table} WHERE {column} = ?"), [run])?;
    }
    Ok(true)
}

fn release_values(connection: &Connection, sql: &str, parameters: impl Params) -> Outcome<()> {
    each_value(connection, sql, parameters, |text| values::release(connection, text))
}

fn each_value(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    visit: impl Fn(&[u8]) -> Outcome<()>,
) -> Outcome<()> {
    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let mut rows = statement.query(parameters)?;
    while let Some(row) = rows.next()? {
        for at in 0..columns {
            if let ValueRef::Blob(text) = row.get_ref(at)? {
                visit(text)?;
            }
        }
    }
    Ok(())
}
