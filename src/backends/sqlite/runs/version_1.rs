//! Turns the runs of `version-1.sql` into journals.
//!
//! That format kept a row for each attempt, and beside those the checkpoint of a run in waves. A
//! value that is damaged stays so, and fails only the runs that use it.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};

use rusqlite::{Connection, OptionalExtension, Row};
use sha2::{Digest, Sha256};

use super::tables;
use crate::agent::compile::compile;
use crate::backends::sqlite::failure::{Failure, Outcome};
use crate::checkpoint::Json;
use crate::error::Result;
use crate::runs::entry::{Boundary, CallName, Entry};
use crate::runs::header::Status;
use crate::runs::staging::Staging;
use crate::runs::storage::{Holding, RunKey};
use crate::runs::values::reference_to;
use crate::runtime::recovery::Decision;
use crate::value::{Text, Value, json};

/// Begins a reference to a piece, whose hash follows.
const MARK: u8 = 1;
const HASH_BYTES: usize = 20;
/// More than any value that the core accepts.
const MAX_VALUE_BYTES: usize = 1 << 30;
/// Stands for the migration as the holder of the run that it is writing.
const MIGRATING: i64 = -1;

pub fn migrate(connection: &Connection) -> Outcome<()> {
    let lock_files = refuse_live_holders(connection)?;
    connection.execute_batch(include_str!("version-2.sql"))?;
    let mut runs = connection.prepare("SELECT * FROM runs ORDER BY key")?;
    runs.query_and_then([], |run| OldRun::open(connection, run)?.convert(run))?
        .collect::<Outcome<()>>()?;
    drop(runs);
    connection.execute_batch(
        "DROP TABLE runs; DROP TABLE run_calls; DROP TABLE run_boundaries; DROP TABLE run_pieces",
    )?;
    lock_files.into_iter().for_each(|path| drop(std::fs::remove_file(path)));
    Ok(())
}

/// A holder kept a file beside the database locked. Gives the files of those that have died.
fn refuse_live_holders(connection: &Connection) -> Outcome<Vec<String>> {
    let mut held = connection.prepare("SELECT id, holder FROM runs WHERE holder IS NOT NULL")?;
    let lock_file = |row: &Row| {
        let (id, holder): (String, i64) = row.try_into()?;
        let path = format!("{}-holder-{holder}", connection.path().unwrap_or_default());
        match File::open(&path).map(|file| file.try_lock_shared()) {
            Ok(Err(TryLockError::WouldBlock)) => Err(Failure::Refused {
                class: "RunStoreError",
                code: "RUN_BUSY",
                message: format!(
                    "The run store cannot be upgraded while a process of an earlier release is \
                     running {id}. Let that process finish, or stop it"
                ),
            }),
            Err(error) | Ok(Err(TryLockError::Error(error)))
                if error.kind() != std::io::ErrorKind::NotFound =>
            {
                Err(Failure::Broken(format!("cannot tell whether {id} is running: {error}")))
            }
            _ => Ok(path),
        }
    };
    held.query_and_then([], lock_file)?.collect()
}

struct OldRun<'a> {
    connection: &'a Connection,
    key: RunKey,
    staging: Staging,
    /// Each a Graph and a leaf.
    idempotent: HashSet<(Text, Text)>,
    /// By `nodeId`, the calls of the latest Graph that were attempted, and did not finish.
    unfinished: HashMap<Text, Unfinished>,
}

struct Unfinished {
    call: CallName,
    input: Value,
    was_refused: bool,
}

/// What stands, packed, for a value that cannot be read.
fn damage() -> Value {
    reference_to(0)
}

impl<'a> OldRun<'a> {
    fn open(connection: &'a Connection, run: &Row) -> Outcome<Self> {
        let key = run.get("key")?;
        let head = (key, run.get::<_, String>("id")?, MIGRATING, run.get::<_, i64>("created_at")?);
        let sql = "INSERT INTO run_heads VALUES (?, ?, '', ?, ?, NULL, 0, '', 0, '')";
        connection.execute(sql, head)?;
        let (staging, idempotent, unfinished) = Default::default();
        Ok(Self { connection, key, staging, idempotent, unfinished })
    }

    fn convert(mut self, run: &Row) -> Outcome<()> {
        let definition = self.value(run, "definition")?.unwrap_or_default();
        self.idempotent = idempotent_leaves(&definition).unwrap_or_default();
        self.staging.header.agent_id = text(run, "agent_id")?;
        self.staging.header.digest =
            Json::capture(&definition).map(|it| it.digest()).unwrap_or_default();
        self.staging.header.definition = self.packed(run, "definition")?;
        self.staging.header.input = self.packed(run, "input")?;
        self.staging.header.metadata = self.packed(run, "metadata")?;
        self.staging.header.forked_from = self.value(run, "forked_from")?.unwrap_or_default();
        // Without its checkpoint, nobody can tell which of a run's calls wait.
        let checkpoint = self.value(run, "checkpoint")?.unwrap_or_else(|| {
            self.staging.header.input = damage();
            Value::Undefined
        });
        let state = field(&checkpoint, "state");

        let last: i64 = run.get("iteration")?;
        for iteration in 0..=last {
            let is_at_boundary = iteration == last && field(&state, "phase") == "boundary".into();
            self.add_boundary(iteration, !is_at_boundary)?;
            self.add_calls(iteration)?;
        }
        self.add_waiting(last.unsigned_abs(), &field(&state, "graphCheckpoint"));
        self.staging.header.result = self.packed(run, "result")?;
        self.staging.header.error = self.packed(run, "error")?;
        let is_cut_off = run.get::<_, Option<i64>>("holder")?.is_some()
            && self.staging.header.result.is_undefined();
        let status = Status::named(&text(run, "status")?).filter(|_| !is_cut_off);
        self.write(status.unwrap_or(Status::Interrupted), run.get("updated_at")?, Holding::Release)
    }

    fn write(&mut self, status: Status, updated_at: i64, then: Holding) -> Outcome<()> {
        let batch = self.staging.take_batch(status, updated_at);
        tables::append(self.connection, self.key, &batch, MIGRATING, then).map(drop)
    }

    fn add_boundary(&mut self, iteration: i64, was_left: bool) -> Outcome<()> {
        let sql = "SELECT * FROM run_boundaries WHERE run = ? AND iteration = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query([self.key, iteration])?;
        let Some(row) = rows.next()? else { return Ok(()) };
        let progress = self.value(row, "progress")?;
        let [state, result] = ["state", "result"].map(|key| {
            progress.as_ref().map_or_else(damage, |it| self.staging.pack(&field(it, key)))
        });
        let step = progress.and_then(|it| field(&it, "step").as_text()).unwrap_or_default();
        let (totals, count) = (Value::Undefined, iteration.unsigned_abs());
        let boundary = Boundary { iteration: count, step, state, result, totals };
        self.staging.add_packed(Entry::Boundary(boundary));

        let mut update = self.packed(row, "state_update")?;
        let is_forked_here =
            field(&self.staging.header.forked_from, "iteration") == iteration.into();
        if update.is_defined() && (is_forked_here || !was_left) {
            let update = std::mem::take(&mut update);
            self.staging.add_packed(Entry::Updated { update, leaves_boundary: false });
        }
        if was_left {
            self.staging.add_packed(Entry::Updated { update, leaves_boundary: true });
        }
        Ok(())
    }

    fn add_calls(&mut self, iteration: i64) -> Outcome<()> {
        self.unfinished.clear();
        let sql = "SELECT * FROM run_calls WHERE run = ? AND iteration = ? ORDER BY key";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query([self.key, iteration])?;
        while let Some(row) = rows.next()? {
            self.add_call(iteration.unsigned_abs(), row)?;
            self.write(Status::Interrupted, 0, Holding::Keep)?;
        }
        Ok(())
    }

    fn add_call(&mut self, iteration: u64, row: &Row) -> Outcome<()> {
        let (graph_id, node_id) = (text(row, "graph_id")?, text(row, "node_id")?);
        let call =
            CallName { iteration, graph_id, node_id: node_id.clone(), node: text(row, "node")? };
        let (status, attempt) =
            (text(row, "status")?, row.get::<_, i64>("attempt")?.unsigned_abs());
        let (at, ended_at) = (row.get("started_at")?, row.get::<_, Option<f64>>("ended_at")?);
        let [input, output, error] = ["input", "output", "error"].map(|it| self.packed(row, it));
        let (input, output, error) = (input?, output?, error?);
        if status == "answered" {
            self.unfinished.remove(&node_id);
            let decision = Decision::Output(output);
            self.staging.add_packed(Entry::Decided { call, at, id: node_id, input, decision });
            return Ok(());
        }
        if attempt == 0 {
            self.staging.add_packed(Entry::Passed { call, at, error });
            return Ok(());
        }
        let was_refused = status == "failed" && self.was_refused(&call.node, row)?;
        self.unfinished.remove(&node_id);
        if status != "finished" {
            let unfinished = Unfinished { call: call.clone(), input: input.clone(), was_refused };
            self.unfinished.insert(node_id.clone(), unfinished);
        }
        let leaf = node_id.strip_suffix(']').and_then(|it| it.rsplit_once('[')).map(|it| it.0);
        let is_listed =
            |leaf: &str| self.idempotent.contains(&(call.graph_id.clone(), leaf.into()));
        let is_idempotent = is_listed(&node_id) || leaf.is_some_and(is_listed);
        let started = Entry::Started { call: call.clone(), at, attempt, input, is_idempotent };
        self.staging.add_packed(started);
        if let Some(at) = ended_at {
            let usage = self.value(row, "usage")?.filter(Value::is_defined);
            let spent = usage.map(|usage| object! { "usage" => usage }).into();
            let has_begun = !was_refused;
            self.staging.add_packed(Entry::Ended { call, at, output, error, spent, has_begun });
        }
        Ok(())
    }

    /// Whether the error says that the call's tool or MCP server was denied or missing.
    fn was_refused(&self, node: &str, row: &Row) -> Outcome<bool> {
        let [input, error] = ["input", "error"].map(|it| self.value(row, it));
        let (input, error) = (input?.unwrap_or_default(), error?.unwrap_or_default());
        let (permission, unknown, name) = match node {
            "INTERACTION.ACT.TOOL" => {
                ("tools", "Unknown tool", field(&field(&input, "call"), "name"))
            }
            "INTERACTION.ACT.MCP" => ("mcp", "Unknown MCP server", field(&input, "server")),
            _ => return Ok(false),
        };
        let Some((message, name)) = field(&error, "message").as_text().zip(name.as_text()) else {
            return Ok(false);
        };
        let is_denied = field(&error, "name") == "PermissionDeniedError".into()
            && message.ends_with(&format!(" {permission}:{name}"));
        Ok(is_denied || *message == format!("{unknown}: {name}"))
    }

    /// Only the calls that the Graph's checkpoint listed were waiting. The others had been resolved.
    fn add_waiting(&mut self, iteration: u64, checkpoint: &Value) {
        let list = |key| {
            field(&field(checkpoint, "state"), key).items().ok().flatten().unwrap_or_default()
        };
        let announced: HashSet<_> = list("uncertain").iter().filter_map(Value::as_text).collect();
        for (id, Unfinished { call, input, was_refused }) in std::mem::take(&mut self.unfinished) {
            if was_refused || !announced.contains(&id) {
                let decision = Decision::Retry;
                self.staging.add_packed(Entry::Decided { call, at: 0.0, id, input, decision });
            }
        }
        let scope = field(checkpoint, "scope").as_text().unwrap_or_default();
        let graph_id = Text::from(scope.strip_prefix("graph:").unwrap_or_default());
        for pending in list("suspended").iter() {
            let [node_id, node] =
                ["id", "node"].map(|it| field(pending, it).as_text().unwrap_or_default());
            let call = CallName { iteration, graph_id: graph_id.clone(), node_id, node };
            let input = field(pending, "input");
            self.staging.add(Entry::Suspended { call, input, withdraws_attempt: false });
        }
    }

    fn packed(&mut self, row: &Row, column: &str) -> Outcome<Value> {
        Ok(self.value(row, column)?.map_or_else(damage, |it| self.staging.pack(&it)))
    }

    /// `undefined` for NULL, and nothing for a value that is damaged.
    fn value(&self, row: &Row, column: &str) -> Outcome<Option<Value>> {
        let Some(stored) = row.get::<_, Option<Vec<u8>>>(column)? else {
            return Ok(Some(Value::Undefined));
        };
        let joined = self.join(stored)?.and_then(|json| String::from_utf8(json).ok());
        Ok(joined.and_then(|json| json::parse_stored(&json)))
    }

    /// Replaces each reference by the body of its piece, which may have references of its own.
    fn join(&self, stored: Vec<u8>) -> Outcome<Option<Vec<u8>>> {
        let mut select =
            self.connection.prepare_cached("SELECT body FROM run_pieces WHERE hash = ?")?;
        let (mut json, mut unread) = (Vec::new(), vec![stored]);
        while let Some(text) = unread.pop() {
            let at = memchr::memchr(MARK, &text).unwrap_or(text.len());
            json.extend_from_slice(&text[..at]);
            let reference = text.get(at + 1..).and_then(|it| it.split_at_checked(HASH_BYTES));
            let Some((hash, rest)) = reference else { continue };
            let body: Option<Vec<u8>> = select.query_row([hash], |row| row.get(0)).optional()?;
            match body.filter(|it| Sha256::digest(it).starts_with(hash)) {
                Some(body) if json.len() < MAX_VALUE_BYTES => unread.extend([rest.to_vec(), body]),
                _ => return Ok(None),
            }
        }
        Ok(Some(json))
    }
}

fn idempotent_leaves(definition: &Value) -> Result<HashSet<(Text, Text)>> {
    let (plan, mut leaves) = (compile(definition)?, HashSet::new());
    for (graph, program) in plan.programs.iter().enumerate() {
        let tasks = program.task_ids.iter().zip(0..);
        let idempotent = tasks.filter(|(_, task)| plan.invocation(graph, *task).is_idempotent);
        leaves.extend(idempotent.map(|(id, _)| (plan.graph_name(graph).clone(), id.clone())));
    }
    Ok(leaves)
}

fn text(row: &Row, column: &str) -> Outcome<Text> {
    Ok(Text::from_utf8(&row.get::<_, String>(column)?))
}

fn field(holder: &Value, key: &str) -> Value {
    holder.get(key).unwrap_or_default()
}
