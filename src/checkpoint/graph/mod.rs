//! Running a Graph with checkpoints.
//!
//! The Graph runs in waves. Each wave is announced in a save before it starts and confirmed in
//! another after it ends, and no task runs during a save. So a stored checkpoint always tells
//! which tasks finished, and which may or may not have had their effect.

mod progress;
mod resume;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use self::progress::Progress;
pub use self::resume::INVALID_SET;
use super::{Envelope, Json};
use crate::error::{Error, Result};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::{Schedule, TaskId, Topology};
use crate::value::{Pending, Signal, Text, Value};

/// What a wave consists of: a task, or one element of a task that fans out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    pub task: TaskId,
    pub element: Option<usize>,
}

impl From<TaskId> for Unit {
    fn from(task: TaskId) -> Self {
        Self { task, element: None }
    }
}

/// A task that makes one call for each of `count` elements, and whose output is the list of theirs.
pub struct FanOut {
    pub count: usize,
    pub concurrency: usize,
}

/// Runs single tasks of the Graph. The provided methods are for what only an Agent's tasks do.
pub trait Tasks {
    fn identify(&self, run_id: &Value, execution_id: &Value) -> Result<()>;
    /// Fixes the order in which tasks that are about to be restored appear in the result.
    fn reserve(&self, tasks: Vec<TaskId>) -> Result<()>;
    /// Takes over an output that was not made just now. It must still pass validation.
    fn restore(&self, unit: Unit, output: &Value) -> Result<()>;
    /// Gives the output, which is `undefined` for a task that was skipped.
    fn start(&self, unit: Unit) -> Pending;

    fn fan_out(&self, _task: TaskId) -> Option<FanOut> {
        None
    }

    fn is_idempotent(&self, _task: TaskId) -> bool {
        false
    }

    /// The `{ id, node, input }` with which a unit is about to call a Worker, if it is.
    fn pending_call(&self, _unit: Unit, _id: &Text) -> Option<Value> {
        None
    }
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

/// How a host holds calls back, and lets them go on.
#[derive(Default)]
pub struct Screening {
    /// An object with a `beforeNode` method, or `undefined`.
    pub hook: Value,
    /// By unit id, the answers to what `resume` lists as suspended.
    pub approvals: Value,
}

#[derive(PartialEq)]
pub enum Ending {
    Finished,
    /// The last save lists the calls that wait for an answer.
    Suspended,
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
    pub screening: Screening,
    pub concurrency: u64,
    pub run_id: Value,
    pub execution_id: Value,
    pub signal: Signal,
    pub observer: Observer,
}

impl CheckpointedGraph<'_> {
    pub async fn run(
        &self,
        input: &Value,
        tasks: &impl Tasks,
        saver: &impl Saver,
    ) -> Result<Ending> {
        self.signal.check()?;
        let input_hash = Json::capture(input)?.digest();
        let (mut progress, mut schedule) = match self.resume.present() {
            Some(resume) => self.restore(resume, input_hash, tasks)?,
            None => {
                let schedule = Schedule::new(Topology::decode(self.topology), self.concurrency);
                (Progress::new(self, input_hash, &Value::Undefined)?, schedule)
            }
        };
        tasks.identify(&progress.run_id.value, &progress.execution_id.value)?;
        self.save(&progress, saver).await?;
        // A task that fans out stays here, running, until waves have covered all of its elements.
        let mut fanning = Vec::new();
        while !schedule.is_over() {
            self.signal.check()?;
            let wave = next_wave(&mut schedule, &mut fanning, &progress, tasks);
            if self.holds_back(&wave, &mut progress, tasks).await? {
                self.save(&progress, saver).await?;
                return Ok(Ending::Suspended);
            }
            progress.announce(&wave);
            self.save(&progress, saver).await?;
            self.signal.check()?;

            let (outputs, failure) = run_wave(&wave, tasks).await;
            let mut finished: Vec<_> = outputs
                .iter()
                .filter(|(it, _)| it.element.is_none())
                .map(|(it, _)| it.task)
                .collect();
            progress.confirm(&outputs)?;
            let is_gathered = |(task, FanOut { count, .. }): &mut _| {
                progress.elements_of(*task).count() >= *count
            };
            for (task, _) in fanning.extract_if(.., is_gathered).collect::<Vec<_>>() {
                tasks.restore(task.into(), &progress.gather(task)?)?;
                finished.push(task);
            }
            if !outputs.is_empty() || !finished.is_empty() {
                self.save(&progress, saver).await?;
            }
            failure.map_or(Ok(()), Err)?;
            finished.into_iter().for_each(|task| schedule.finish(task, true));
        }
        self.signal.check().map(|()| Ending::Finished)
    }

    /// Asks the host about each call of the wave. If it suspends one, none of them starts.
    async fn holds_back(
        &self,
        wave: &[Unit],
        progress: &mut Progress<'_>,
        tasks: &impl Tasks,
    ) -> Result<bool> {
        let Screening { hook, .. } = &self.screening;
        if hook.is_undefined() && progress.suspended.is_empty() {
            return Ok(false);
        }
        let mut is_held = false;
        for &unit in wave {
            let Some(call) = tasks.pending_call(unit, &progress.id_of(unit)) else { continue };
            let is_suspended = match progress.suspended.get(&unit) {
                // An approval is for the very input that was shown.
                Some(shown)
                    if shown.is_approved
                        && shown.call.digest() == Json::capture(&call)?.digest() =>
                {
                    false
                }
                Some(_) => true,
                None if hook.is_undefined() => false,
                None => hook
                    .call_method_async("beforeNode", &[call.copied()?])
                    .await?
                    .get("suspend")?
                    .is_truthy(),
            };
            if is_suspended {
                progress.suspend(unit, Json::capture(&call)?);
                is_held = true;
            }
        }
        self.signal.check().map(|()| is_held)
    }

    async fn save(&self, progress: &Progress<'_>, saver: &impl Saver) -> Result<()> {
        let envelope = Envelope::seal(&self.scope(), &self.version, || progress.to_json())?;
        saver.save(&envelope).await?;
        self.report("checkpoint.saved", &envelope, progress)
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

fn next_wave(
    schedule: &mut Schedule,
    fanning: &mut Vec<(TaskId, FanOut)>,
    progress: &Progress,
    tasks: &impl Tasks,
) -> Vec<Unit> {
    let mut wave = Vec::new();
    while let Some(task) = schedule.admit() {
        match tasks.fan_out(task) {
            Some(fan_out) => fanning.push((task, fan_out)),
            None => wave.push(task.into()),
        }
    }
    for &(task, FanOut { count, concurrency }) in fanning.iter() {
        let elements = (0..count).map(|element| Unit { task, element: Some(element) });
        wave.extend(
            elements.filter(|unit| !progress.elements.contains_key(unit)).take(concurrency),
        );
    }
    wave
}

/// Waits for the whole wave. Gives the outputs, in the order in which they came, and the first error.
async fn run_wave(wave: &[Unit], tasks: &impl Tasks) -> (Vec<(Unit, Value)>, Option<Error>) {
    let start = |&unit| tasks.start(unit).map(move |outcome| outcome.map(|output| (unit, output)));
    let mut running: FuturesUnordered<_> = wave.iter().map(start).collect();
    let (mut outputs, mut failure) = (Vec::new(), None);
    while let Some(outcome) = running.next().await {
        match outcome {
            Ok(output) => outputs.push(output),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    (outputs, failure)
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
