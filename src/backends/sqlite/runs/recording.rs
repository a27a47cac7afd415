//! One stretch of a run, from claiming it to letting it go: what is written, and when.
//!
//! The start of a call waits for the disk, and its end does not. A power cut that takes the end
//! leaves the call uncertain, which is the truth.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::recovery::{Standing, Stored, scope_of};
use super::values::Written;
use super::writer::Writer;
use super::{CHECKPOINT_VERSION, State, Survives, journal, now, refusal, tables};
use crate::backends::sqlite::database::Session;
use crate::checkpoint::Json;
use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};
use crate::workers::infer::usage::Usage;

pub struct Recording {
    writer: Writer,
    id: Value,
    /// Graphs finished so far.
    iteration: Cell<i64>,
    /// The Nodes whose entries have no end yet.
    running: RefCell<HashSet<Text>>,
    /// Outputs from the host. They count once a save shows that the run has accepted them.
    answers: RefCell<Vec<Value>>,
    /// The changes to the state at the current boundary, likewise.
    update: RefCell<Object>,
    /// The run was suspended, and no save has yet shown that it accepted the host's `approvals`.
    awaits_approval: Cell<bool>,
}

/// What there is to do for a run.
pub enum Beginning {
    /// With `{ input, stateCheckpoint }`.
    Advance(Box<Recording>, Value),
    /// With the result.
    Completed(Value),
}

impl Recording {
    pub(super) async fn begin(
        session: Session<State>,
        id: String,
        definition: &Value,
        options: &Value,
    ) -> Result<Beginning> {
        let name = Text::from_utf8(&id).into();
        let (writer, stored) = Writer::claim(session, id, Stored::read).await?;
        let recording = Self {
            writer,
            id: name,
            iteration: Cell::default(),
            running: RefCell::default(),
            answers: RefCell::default(),
            update: RefCell::default(),
            awaits_approval: Cell::default(),
        };
        let ending = match Standing::of(&stored)
            .and_then(|it| recording.prepare(&it, definition, options))
        {
            Ok(Some(start)) => return Ok(Beginning::Advance(recording.into(), start)),
            Ok(None) => stored.result().map(Beginning::Completed),
            Err(refusal) => Err(refusal),
        };
        recording.writer.release().await.and(ending)
    }

    /// Gives nothing for a run that has completed.
    fn prepare(
        &self,
        standing: &Standing,
        definition: &Value,
        options: &Value,
    ) -> Result<Option<Value>> {
        let [stored, input, iteration, result] =
            standing.run.fields(["definition", "input", "iteration", "result"])?;
        if Json::capture(definition)?.digest() != Json::capture(&stored)?.digest() {
            let problem = format!("Run {} was made with another definition", utf8(&self.id)?);
            return Err(refusal("DEFINITION_CHANGED", problem).into());
        }
        if result.is_defined() {
            return Ok(None);
        }
        let [resolutions, approvals] = options.fields(["resolutions", "approvals"])?;
        let resume = standing.resume(&resolutions)?;
        self.iteration.set(iteration.as_integer().unwrap_or_default());
        self.answers.replace(standing.answers(&resolutions, &approvals)?);
        self.awaits_approval.set(!standing.suspended()?.is_empty());
        self.note_update(&standing.update);
        let saves =
            object! { "id" => &self.id, "version" => CHECKPOINT_VERSION, "resume" =>? resume };
        Ok(Some(object! { "input" => input, "stateCheckpoint" => saves }))
    }

    /// Takes in an event of a Node. A call may be made only once this has succeeded for its start.
    pub async fn note(&self, event: Value) -> Result<()> {
        let status = match event.get("type")?.as_text().as_deref() {
            Some("node.started") => {
                self.start_entry(&event)?;
                return self.writer.flush(Survives::PowerCut).await;
            }
            Some("node.finished") => "finished",
            Some("node.skipped") => "skipped",
            _ => "failed",
        };
        self.end_entry(&event, status)?;
        self.writer.flush(Survives::Crash).await
    }

    fn start_entry(&self, event: &Value) -> Result<()> {
        let [graph_id, node_id, node, attempt, input] =
            event.fields(["graphId", "nodeId", "node", "attempt", "input"])?;
        let call = journal::Start {
            iteration: self.iteration.get(),
            graph_id: utf8(&graph_id)?,
            node_id: utf8(&node_id)?,
            node: utf8(&node)?,
            attempt: attempt.as_integer().unwrap_or_default(),
            at: now(),
            input: Written::of(&input)?,
        };
        self.running.borrow_mut().insert(node_id.to_js_string()?);
        self.writer.stage(move |connection, run| journal::start(connection, run, &call));
        Ok(())
    }

    fn end_entry(&self, event: &Value, status: &'static str) -> Result<()> {
        let [node_id, node, output, error] = event.fields(["nodeId", "node", "output", "error"])?;
        let id = node_id.to_js_string()?;
        if !self.running.borrow().contains(&id) {
            self.start_entry(event)?;
        }
        self.running.borrow_mut().remove(&id);
        let (at, usage) = (now(), usage_of(&node, &output));
        let error = (status == "failed").then_some(Error::Thrown(error));
        // An output that is not JSON is about to fail the run.
        let (status, output, error) = match Written::of(&output) {
            Ok(output) => (status, output, error),
            Err(problem) => ("failed", Written::default(), error.or(Some(problem))),
        };
        let call = journal::End {
            iteration: self.iteration.get(),
            node_id: utf8(&node_id)?,
            status,
            at,
            output,
            error: Written::of_json(&error.as_ref().map(described).into())?,
            usage: Written::of_json(&usage.into())?,
        };
        self.writer.stage(move |connection, run| journal::end(connection, run, &call));
        Ok(())
    }

    /// Takes in the `update` of `onBoundary`. A malformed one fails the run before the next save.
    pub fn note_update(&self, update: &Value) {
        if let Ok(Json { value: Value::Object(update), .. }) = Json::capture(update) {
            self.update.borrow_mut().extend(update.iter().cloned());
        }
    }

    pub async fn save(&self, checkpoint: Value) -> Result<()> {
        self.awaits_approval.set(false);
        let progress = checkpoint.get("state")?;
        let [iteration, phase, graph] =
            progress.fields(["iteration", "phase", "graphCheckpoint"])?;
        let iteration = iteration.as_integer().unwrap_or_default();
        self.iteration.set(iteration);
        let [uncertain, suspended] = graph.get("state")?.fields(["uncertain", "suspended"])?;
        let is_between_waves = uncertain.items()?.is_some_and(|it| it.is_empty());
        let answers = self.answers.take();
        // The last checkpoint and the journal tell as much.
        if is_between_waves && suspended.is_undefined() && answers.is_empty() {
            return Ok(());
        }
        let checkpoint = Written::of_json(&checkpoint)?;
        let boundary =
            (phase == "boundary".into()).then(|| Written::of_json(&progress)).transpose()?;
        let update = Some(self.update.take()).filter(|it| !it.is_empty());
        let update = update.map(|it| Written::of_json(&it.into())).transpose()?;
        answers.iter().try_for_each(|answer| self.end_entry(answer, "answered"))?;
        self.writer.stage(move |connection, run| {
            tables::set_checkpoint(connection, run, iteration, &checkpoint)?;
            boundary.map_or(Ok(()), |it| tables::add_boundary(connection, run, iteration, &it))?;
            update.map_or(Ok(()), |it| tables::set_update(connection, run, iteration, &it))
        });
        // A wave is announced by the commit that starts its first call.
        if graph.is_defined() && answers.is_empty() {
            return Ok(());
        }
        self.writer.flush(Survives::Crash).await
    }

    /// Stores how the run ended, which is `{ result }` or `{ error, isAborted }`, and lets it go.
    pub async fn end(&self, outcome: Value) -> Result<()> {
        let staged = self.stage_ending(&outcome);
        self.writer.release().await.and(staged)
    }

    fn stage_ending(&self, outcome: &Value) -> Result<()> {
        let [result, error, is_aborted] = outcome.fields(["result", "error", "isAborted"])?;
        let (error, scope) = (Error::Thrown(error), scope_of(&self.id)?);
        // A handler may have let through what a run of its own ended with.
        let is_ours =
            |class| error.field(class, "checkpoint").get("scope").is_ok_and(|it| it.is(&scope));
        let status = match is_aborted.as_bool() {
            None => "completed",
            _ if is_ours("AgentPausedError") => "paused",
            _ if is_ours("AgentSuspendedError") || self.awaits_approval.get() => "suspended",
            Some(true) => "interrupted",
            Some(false) => "failed",
        };
        let error = (status == "failed").then(|| described(&error));
        let values = [Written::of(&result)?, Written::of_json(&error.into())?];
        self.writer
            .stage(move |connection, run| tables::set_ending(connection, run, status, &values));
        Ok(())
    }
}

/// The `RecordedError`. Anything at all may have been thrown.
pub fn described(error: &Error) -> Value {
    match (error.describe(), error) {
        (Some(it), _) => object! { "name" => it.name, "message" => it.message, "code" =>? it.code },
        (None, Error::Thrown(value)) => {
            object! { "name" => "Error", "message" => value.to_js_string().unwrap_or_default() }
        }
        (None, Error::Raised(_)) => Value::Undefined,
    }
}

/// What an INFER Node spent, whether it reports a success or a failure.
fn usage_of(node: &Value, output: &Value) -> Option<Usage> {
    node.as_text().filter(|node| node.starts_with("INFER."))?;
    let reported = |part| Usage::read(&output.get(part).ok()?.get("usage").ok()?).ok();
    let mut usage = Usage::default();
    usage.add(&reported("output").or_else(|| reported("error"))?);
    Some(usage)
}

fn utf8(text: &Value) -> Result<String> {
    Ok(text.to_js_string()?.to_utf8().into_owned())
}
