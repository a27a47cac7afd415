//! Running a Graph with checkpoints.
//!
//! The Graph runs in waves. Each wave is announced in a save before it starts and confirmed in
//! another after it ends, and no task runs during a save. So a stored checkpoint always tells
//! which tasks finished, and which may or may not have had their effect.

use std::collections::HashMap;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::id::uuid;
use crate::runtime::observer::Observer;
use crate::runtime::schedule::{Schedule, TaskId, Topology};
use crate::value::{Pending, Signal, Text, Value};

/// Runs single tasks of the Graph.
pub trait Tasks {
    fn identify(&self, run_id: &Value, execution_id: &Value) -> Result<()>;
    /// Takes over a stored output, which must still pass the task's validation.
    fn restore(&self, task: TaskId, output: &Value) -> Result<()>;
    fn start(&self, task: TaskId) -> Pending;
    /// The output of a task that succeeded; `None` if it was skipped.
    fn output(&self, id: &Text) -> Result<Option<Value>>;
}

/// Where the checkpoints go.
pub trait Saver {
    async fn save(&self, checkpoint: &Envelope) -> Result<()>;
}

/// The host's `checkpoint` option.
impl Saver for Value {
    async fn save(&self, checkpoint: &Envelope) -> Result<()> {
        self.call_method_async("save", &[checkpoint.to_value()]).await.map(drop)
    }
}

pub struct CheckpointedGraph<'a> {
    pub id: Text,
    pub task_ids: &'a [Text],
    pub topology: &'a [u32],
    pub graph_hash: Text,
    /// Whether `version` already covers the Graph's definition, as it does for an Agent. The
    /// stored hash is then not compared: the JavaScript package hashed its own source code.
    pub is_pinned_by_version: bool,
    pub version: Value,
    pub resume: Value,
    pub concurrency: u64,
    pub run_id: Value,
    pub execution_id: Value,
    pub signal: Signal,
    pub observer: Observer,
}

/// What a checkpoint says.
struct Progress {
    run_id: Json,
    execution_id: Json,
    graph_hash: Json,
    input_hash: Text,
    /// Restored tasks, then the others in order of completion.
    outputs: Vec<(Text, Json)>,
    uncertain: Vec<TaskId>,
    skipped: Vec<Text>,
}

impl CheckpointedGraph<'_> {
    pub async fn run(&self, input: &Value, tasks: &impl Tasks, saver: &impl Saver) -> Result<()> {
        self.signal.check()?;
        let input_hash = Json::capture(input)?.digest();
        let (mut progress, mut schedule) = match self.resume.present() {
            Some(resume) => self.restore(resume, input_hash, tasks)?,
            None => {
                let schedule = Schedule::new(Topology::decode(self.topology), self.concurrency);
                (self.begin(input_hash, &Value::Undefined)?, schedule)
            }
        };
        tasks.identify(&progress.run_id.value, &progress.execution_id.value)?;
        self.save(&progress, saver).await?;
        while !schedule.is_over() {
            self.signal.check()?;
            progress.uncertain = std::iter::from_fn(|| schedule.admit()).collect();
            self.save(&progress, saver).await?;
            self.signal.check()?;
            let (succeeded, failure) = run_wave(&progress.uncertain, tasks).await;
            if !succeeded.is_empty() {
                self.confirm(&mut progress, &succeeded, tasks)?;
                self.save(&progress, saver).await?;
            }
            failure.map_or(Ok(()), Err)?;
            succeeded.into_iter().for_each(|task| schedule.finish(task, true));
        }
        self.signal.check()
    }

    /// Stored ids beat the options, so that operation ids survive a restart.
    fn begin(&self, input_hash: Text, stored: &Value) -> Result<Progress> {
        let [run_id, execution_id] = stored.fields(["runId", "executionId"])?;
        let run_id =
            run_id.present().or(self.run_id.present()).cloned().unwrap_or_else(|| uuid().into());
        let execution_id =
            execution_id.present().or(self.execution_id.present()).unwrap_or(&run_id);
        Ok(Progress {
            execution_id: Json::capture(execution_id)?,
            run_id: Json::capture(&run_id)?,
            graph_hash: (&self.graph_hash).into(),
            input_hash,
            outputs: Vec::new(),
            uncertain: Vec::new(),
            skipped: Vec::new(),
        })
    }

    fn restore(
        &self,
        resume: &Value,
        input_hash: Text,
        tasks: &impl Tasks,
    ) -> Result<(Progress, Schedule)> {
        let envelope = Envelope::open(resume, &self.scope(), &self.version)?;
        let state = &envelope.state.value;
        let [graph_hash, stored_input_hash, outputs, uncertain, skipped] =
            state.fields(["graphHash", "inputHash", "outputs", "uncertain", "skipped"])?;
        let is_same_graph = self.is_pinned_by_version || graph_hash == (&self.graph_hash).into();
        let is_same_input = stored_input_hash == (&input_hash).into();
        ensure(is_same_graph && is_same_input, "Graph checkpoint is incompatible")?;

        let mut progress = self.begin(input_hash, state)?;
        self.report("checkpoint.restored", &envelope, &progress)?;
        if uncertain.items()?.is_some_and(|ids| !ids.is_empty()) {
            return Err(Error::detailed("UncertainGraphCheckpointError", "", resume.clone()));
        }

        const INVALID_SET: &str = "Graph checkpoint has an invalid completed dependency set";
        let outputs = outputs.entries()?.ok_or_else(|| Error::new(INVALID_SET))?;
        let positions: HashMap<&Text, usize> = self.task_ids.iter().zip(0..).collect();
        let mut is_skipped = vec![false; self.task_ids.len()];
        for id in skipped.items()?.unwrap_or_default().iter() {
            let id = id.as_text().filter(|id| outputs.get(id) == Some(&Value::Null));
            let position = id.and_then(|id| positions.get(&id).copied());
            let position = position
                .ok_or_else(|| Error::new("Graph checkpoint has an invalid skipped node"))?;
            is_skipped[position] = true;
            progress.skipped.push(self.task_ids[position].clone());
        }
        let finished: Vec<bool> = self.task_ids.iter().map(|id| outputs.contains_key(id)).collect();
        let schedule =
            Schedule::resume(Topology::decode(self.topology), self.concurrency, &finished)
                .filter(|_| outputs.keys().all(|id| positions.contains_key(id)))
                .ok_or_else(|| Error::new(INVALID_SET))?;

        for (task, id) in self.task_ids.iter().enumerate() {
            if let Some(output) = outputs.get(id).filter(|_| !is_skipped[task]) {
                tasks.restore(task as TaskId, output)?;
            }
        }
        for (id, output) in outputs.iter() {
            progress.outputs.push((id.clone(), Json::capture(output)?));
        }
        Ok((progress, schedule))
    }

    /// Each output is read once, here. Later saves reuse its copy and its text.
    fn confirm(
        &self,
        progress: &mut Progress,
        succeeded: &[TaskId],
        tasks: &impl Tasks,
    ) -> Result<()> {
        for &task in succeeded {
            let id = &self.task_ids[task as usize];
            let output = tasks.output(id)?;
            progress.skipped.extend(output.is_none().then(|| id.clone()));
            progress.outputs.push((id.clone(), Json::capture(&output.unwrap_or(Value::Null))?));
        }
        let mut succeeded = succeeded.to_vec();
        succeeded.sort_unstable();
        progress.uncertain.retain(|task| succeeded.binary_search(task).is_err());
        Ok(())
    }

    async fn save(&self, progress: &Progress, saver: &impl Saver) -> Result<()> {
        let envelope = Envelope::seal(&self.scope(), &self.version, || self.state(progress))?;
        saver.save(&envelope).await?;
        self.report("checkpoint.saved", &envelope, progress)
    }

    fn state(&self, progress: &Progress) -> Result<Json> {
        let input_hash = Json::from(&progress.input_hash);
        let outputs =
            Json::object(progress.outputs.iter().map(|(id, output)| (id.clone(), output)));
        let uncertain = progress.uncertain.iter().map(|&task| &self.task_ids[task as usize]);
        let uncertain = Json::capture(&uncertain.collect())?;
        let skipped = Json::capture(&progress.skipped.iter().collect())?;
        let fields = [
            ("runId", &progress.run_id),
            ("executionId", &progress.execution_id),
            ("graphHash", &progress.graph_hash),
            ("inputHash", &input_hash),
            ("outputs", &outputs),
            ("uncertain", &uncertain),
        ];
        let skipped = (!progress.skipped.is_empty()).then_some(("skipped", &skipped));
        Ok(Json::object(fields.into_iter().chain(skipped).map(|(key, field)| (key.into(), field))))
    }

    fn scope(&self) -> Value {
        format!("graph:{}", self.id).into()
    }

    fn report(&self, kind: &str, envelope: &Envelope, progress: &Progress) -> Result<()> {
        if !self.observer.is_present() {
            return Ok(());
        }
        let [outputs, uncertain] = envelope.state.value.fields(["outputs", "uncertain"])?;
        let confirmed: Value = outputs.entries()?.unwrap_or_default().keys().collect();
        let lists = object! { "confirmed" => confirmed, "uncertain" => uncertain };
        let event =
            envelope.event(&progress.run_id.value, &progress.execution_id.value).spread(&lists)?;
        self.observer.report(kind, || event)
    }
}

/// Waits for the whole wave. Gives the tasks that succeeded, as they ended, and the first error.
async fn run_wave(wave: &[TaskId], tasks: &impl Tasks) -> (Vec<TaskId>, Option<Error>) {
    let start = |&task| tasks.start(task).map(move |outcome| outcome.map(|_| task));
    let mut running: FuturesUnordered<_> = wave.iter().map(start).collect();
    let (mut succeeded, mut failure) = (Vec::new(), None);
    while let Some(outcome) = running.next().await {
        match outcome {
            Ok(task) => succeeded.push(task),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    (succeeded, failure)
}

/// The `graphHash` of a Graph written in code. It covers the source text of the callbacks.
pub fn hash_tasks(tasks: &Value) -> Result<Text> {
    let describe = |task: &Value| -> Result<Value> {
        let [id, node, dependencies, bind, validate, reuse, binding_id] = task.fields([
            "id",
            "node",
            "dependencies",
            "bind",
            "validateOutput",
            "reuse",
            "bindingId",
        ])?;
        let mut description = vec![id, node, dependencies];
        for callback in [bind, validate, reuse].iter().filter(|callback| callback.is_truthy()) {
            description.push(callback.call_method("toString", &[])?);
        }
        description.extend(binding_id.is_truthy().then_some(binding_id));
        Ok(description.into())
    };
    let described =
        tasks.items()?.unwrap_or_default().iter().map(describe).collect::<Result<_>>()?;
    Ok(Json::capture(&described)?.digest())
}
