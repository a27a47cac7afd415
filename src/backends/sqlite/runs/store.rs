//! The store as the host calls it: arguments become owned data, and rows become values.

use rusqlite::Connection;

use super::recording::{Beginning, Recording};
use super::recovery::{Standing, Stored, seal};
use super::replay::{Recorded, Replay};
use super::tables::{NewRun, Selection};
use super::values::Written;
use super::{State, Survives, invalid, journal, refusal, tables};
use crate::agent::plain_copy;
use crate::backends::Io;
use crate::backends::sqlite::database::{Database, Session};
use crate::backends::sqlite::failure::Outcome;
use crate::error::{Error, Result};
use crate::value::id::uuid;
use crate::value::{Text, Value, json};

const MAX_ID_BYTES: usize = 256;
const STATUSES: [&str; 7] =
    ["pending", "running", "interrupted", "paused", "suspended", "failed", "completed"];

pub struct Store(Database<State>);

impl Store {
    /// `anchor` is any object of the host's.
    pub fn open(path: &Value, anchor: &Value) -> Result<Self> {
        let path = path.as_nonempty().filter(|path| *path != ":memory:");
        let path = path.ok_or_else(|| invalid("A run store needs the path of a file"))?;
        let state = State::open(&path.to_utf8()).map_err(|failure| failure.on_opening(&path))?;
        Ok(Self(Database::start(Io::of(anchor)?, state)?))
    }

    pub async fn close(&self) -> Result<()> {
        self.0.close().await
    }

    pub async fn create(&self, definition: Value, input: Value, options: Value) -> Result<Value> {
        let [id, metadata] = options.fields(["id", "metadata"])?;
        let input =
            input.defined().ok_or_else(|| invalid("input must be JSON; use null for none"))?;
        let run = NewRun {
            id: new_id(&id)?,
            agent_id: definition.get("id")?.to_js_string()?.to_utf8().into(),
            status: "pending",
            definition: Written::of(&definition)?,
            input: Written::of_argument("input", input)?,
            metadata: Written::of_argument("metadata", &metadata)?,
            ..NewRun::default()
        };
        add(&self.0.session()?, move |connection| tables::insert(connection, &run)).await
    }

    pub async fn begin(&self, id: Value, definition: Value, options: Value) -> Result<Beginning> {
        Recording::begin(self.0.session()?, id_of(&id)?, &definition, &options).await
    }

    pub async fn fork(&self, id: Value, options: Value) -> Result<Value> {
        let [fork_id, metadata, iteration, update] =
            options.fields(["id", "metadata", "iteration", "update"])?;
        let (source_id, fork_id) = (id_of(&id)?, new_id(&fork_id)?);
        let wanted = count("iteration", &iteration)?;
        let update = update.defined().map(state_update).transpose()?;
        let session = self.0.session()?;
        let read = move |connection: &Connection, run| {
            let at = wanted.map_or_else(|| tables::iteration(connection, run), Ok)?;
            let boundary = tables::boundaries(connection, run, Some(at))?;
            Ok((run, at, tables::run(connection, run)?, boundary))
        };
        let (source_key, at, source, boundary) = self.read("fork", &id, read).await?;
        let progress = boundary.get(0, "progress")?;
        if progress.is_undefined() {
            let finished = source.get(0, "iteration")?.to_js_string()?;
            let problem =
                format!("Run {source_id} has no boundary {at}; Graphs finished: {finished}");
            return Err(refusal("BOUNDARY_NOT_FOUND", problem).into());
        }
        let mut update = Value::from(update);
        // What a fork began with is part of its state there, and no hook would set it again.
        let inherited = boundary.get(0, "update")?;
        if inherited.is_defined() && source.get(0, "forkedFrom")?.get("iteration")? == at.into() {
            update = inherited.spread(&update)?;
        }
        let state = progress.get("state")?.spread(&update)?;
        let progress = progress.spread(&object! { "state" => state })?;
        let metadata = if metadata.is_defined() { metadata } else { source.get(0, "metadata")? };
        let run = NewRun {
            agent_id: source.get(0, "agentId")?.to_js_string()?.to_utf8().into(),
            status: "paused",
            iteration: at,
            definition: Written::of_json(&source.get(0, "definition")?)?,
            input: Written::of_json(&source.get(0, "input")?)?,
            metadata: Written::of_argument("metadata", &metadata)?,
            forked_from: Written::of_json(
                &object! { "id" => source.get(0, "id")?, "iteration" => at },
            )?,
            checkpoint: Written::of_json(&seal(&Text::from_utf8(&fork_id).into(), &progress)?)?,
            id: fork_id,
        };
        let update = Written::of_json(&update)?;
        let copy = move |connection: &Connection| {
            if tables::find(connection, &source_id)? != source_key {
                return Err(refusal("RUN_NOT_FOUND", format!("Run {source_id} was pruned")));
            }
            let key = tables::insert(connection, &run)?;
            tables::copy_history(connection, source_key, key, at)?;
            tables::set_update(connection, key, at, &update).map(|()| key)
        };
        add(&session, copy).await
    }

    pub async fn replay(&self, id: Value) -> Result<Replay> {
        Replay::of(self.read("replay", &id, Recorded::read).await?)
    }

    pub async fn list(&self, options: Value) -> Result<Value> {
        let [status, limit] = options.fields(["status", "limit"])?;
        let (status, limit) = (status_of(&status)?, count("limit", &limit)?);
        let selection = Selection { status, limit, ..Selection::default() };
        let list = move |state: &mut State| state.read(|it| tables::list(it, &selection));
        self.0.session()?.run("list", list).await?.to_array()
    }

    pub async fn get(&self, id: Value) -> Result<Value> {
        Standing::of(&self.read("get", &id, Stored::read).await?)?.to_value()
    }

    pub async fn calls(&self, id: Value) -> Result<Value> {
        self.read("calls", &id, journal::all).await?.to_array()
    }

    pub async fn boundaries(&self, id: Value) -> Result<Value> {
        let rows =
            self.read("boundaries", &id, |it, run| tables::boundaries(it, run, None)).await?;
        let boundary = |row| {
            let [iteration, step, state, result] =
                rows.get(row, "progress")?.fields(["iteration", "step", "state", "result"])?;
            Ok(object! {
                "iteration" => iteration, "step" => step, "state" => state, "result" => result,
                "update" =>? rows.get(row, "update")?,
            })
        };
        (0..rows.len()).map(boundary).collect()
    }

    pub async fn prune(&self, options: Value) -> Result<Value> {
        let selection = pruned(&options)?;
        let prune = move |state: &mut State| {
            let mut deleted = Vec::new();
            // A transaction each, so that live runs get their turns in between.
            for (run, id) in state.read(|it| tables::idle(it, &selection))? {
                if state.write(Survives::Crash, |it| tables::delete(it, run))? {
                    deleted.push(id);
                }
            }
            Ok(deleted)
        };
        let deleted = self.0.session()?.run("prune", prune).await?;
        Ok(deleted.iter().map(|id| Text::from_utf8(id)).collect())
    }

    /// Has `read` look at the run `id`.
    async fn read<T: Send + 'static>(
        &self,
        operation: &'static str,
        id: &Value,
        read: impl FnOnce(&Connection, i64) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let id = id_of(id)?;
        let work = move |state: &mut State| state.read(|it| read(it, tables::find(it, &id)?));
        self.0.session()?.run(operation, work).await
    }
}

/// Has `insert` add a run, and gives that as a `Run`.
async fn add(
    session: &Session<State>,
    insert: impl FnOnce(&Connection) -> Outcome<i64> + Send + 'static,
) -> Result<Value> {
    let work =
        |state: &mut State| state.write(Survives::PowerCut, |it| Stored::read(it, insert(it)?));
    Standing::of(&session.run("create", work).await?)?.to_value()
}

fn state_update(update: &Value) -> Result<Value> {
    const PROBLEM: &str = "update must be a JSON object";
    match plain_copy(update) {
        Ok(copy) if copy.is_object() => Ok(copy),
        Ok(_) => Err(invalid(PROBLEM).into()),
        Err(Error::Raised(cause)) => Err(invalid(format!("{PROBLEM}: {}", cause.message)).into()),
        Err(thrown) => Err(thrown),
    }
}

fn pruned(options: &Value) -> Result<Selection> {
    let conditions = options.fields(["ids", "status", "before", "keep"])?;
    if conditions.iter().all(Value::is_undefined) {
        return Err(invalid("prune needs one of ids, status, before and keep").into());
    }
    let [ids, status, before, keep] = conditions;
    let list = |ids: &Value| -> Result<String> {
        let ids = ids.items()?.filter(|ids| ids.iter().all(Value::is_string));
        let ids = ids.ok_or_else(|| invalid("ids must be an array of strings"))?;
        Ok(json::stringify(&Value::Array(ids).snapshot()?)?.unwrap_or_default().to_utf8().into())
    };
    let time =
        |it: &Value| it.as_finite().ok_or_else(|| invalid("before must be a time in milliseconds"));
    Ok(Selection {
        ids: ids.defined().map(list).transpose()?,
        status: status_of(&status)?,
        before: before.defined().map(time).transpose()?,
        skip: count("keep", &keep)?.unwrap_or_default(),
        limit: None,
    })
}

fn id_of(id: &Value) -> Outcome<String> {
    let id = id.as_nonblank().filter(|id| id.len() <= MAX_ID_BYTES);
    let problem = || invalid(format!("A run's id must be text of 1 to {MAX_ID_BYTES} bytes"));
    Ok(id.ok_or_else(problem)?.to_utf8().into())
}

fn new_id(id: &Value) -> Outcome<String> {
    id.defined().map_or_else(|| Ok(uuid().to_string()), id_of)
}

fn status_of(status: &Value) -> Outcome<Option<&'static str>> {
    let known = |status: &Value| STATUSES.into_iter().find(|&it| *status == it.into());
    let problem = || invalid(format!("status must be one of {}", STATUSES.join(", ")));
    status.defined().map(|it| known(it).ok_or_else(problem)).transpose()
}

fn count(name: &str, number: &Value) -> Outcome<Option<i64>> {
    let problem = || invalid(format!("{name} must be a whole number"));
    number.defined().map(|it| it.as_integer().filter(|&it| it >= 0).ok_or_else(problem)).transpose()
}
