//! The SQL of Node calls.

use rusqlite::{Connection, params};

use super::rows::Rows;
use super::values::Written;
use crate::backends::sqlite::failure::Outcome;

/// The columns of a `RecordedCall`.
const CALL: &str = "
    iteration, graph_id AS graphId, node_id AS nodeId, node, attempt, status,
    started_at AS startedAt, ended_at AS endedAt, input, output, error, usage";

pub struct Start {
    pub iteration: i64,
    pub graph_id: String,
    pub node_id: String,
    pub node: String,
    /// 0 where no Worker is called.
    pub attempt: i64,
    pub at: f64,
    pub input: Written,
}

/// Of the latest call with this `iteration` and `node_id`.
pub struct End {
    pub iteration: i64,
    pub node_id: String,
    pub status: &'static str,
    pub at: f64,
    pub output: Written,
    pub error: Written,
    pub usage: Written,
}

pub fn start(connection: &Connection, run: i64, call: &Start) -> Outcome<()> {
    let sql = "
        INSERT INTO run_calls (run, iteration, graph_id, node_id, node, attempt, status, started_at, input)
        VALUES (?, ?, ?, ?, ?, ?, 'started', ?, ?)";
    let Start { iteration, graph_id, node_id, node, attempt, at, input } = call;
    let input = input.keep(connection)?;
    let row = params![run, iteration, graph_id, node_id, node, attempt, at, input];
    connection.prepare_cached(sql)?.execute(row)?;
    Ok(())
}

pub fn end(connection: &Connection, run: i64, call: &End) -> Outcome<()> {
    let sql = "
        UPDATE run_calls SET status = ?, ended_at = ?, output = ?, error = ?, usage = ?
        WHERE key = (SELECT max(key) FROM run_calls WHERE run = ? AND iteration = ? AND node_id = ?)";
    connection.prepare_cached(sql)?.execute(params![
        call.status,
        call.at,
        call.output.keep(connection)?,
        call.error.keep(connection)?,
        call.usage.keep(connection)?,
        run,
        call.iteration,
        call.node_id,
    ])?;
    Ok(())
}

pub fn all(connection: &Connection, run: i64) -> Outcome<Rows> {
    Rows::read(
        connection,
        &format!("SELECT {CALL} FROM run_calls WHERE run = ? ORDER BY key"),
        [run],
    )
}

/// For each Node from the Graph `since` on, the last entry in which it was called or answered.
pub fn outcomes(connection: &Connection, run: i64, since: i64) -> Outcome<Rows> {
    let sql = format!(
        "SELECT {CALL} FROM run_calls WHERE key IN (
            SELECT max(key) FROM run_calls
            WHERE run = ? AND iteration >= ? AND (attempt > 0 OR status = 'answered')
            GROUP BY iteration, node_id
        ) ORDER BY key"
    );
    Rows::read(connection, &sql, [run, since])
}

/// Copies the calls before the boundary `iteration`. Their values have yet to be retained.
pub fn copy(connection: &Connection, from: i64, to: i64, iteration: i64) -> Outcome<()> {
    let sql = format!(
        "INSERT INTO run_calls SELECT NULL, ?2, {CALL} FROM run_calls
        WHERE run = ?1 AND iteration < ?3 ORDER BY key"
    );
    connection.execute(&sql, [from, to, iteration])?;
    Ok(())
}
