//! One run of an Agent, or of one of its Graphs: the order of its steps, hooks and saves.

use std::rc::Rc;

use super::saves::{Saves, digest_of};
use super::waves::{Leaves, graph_hash};
use super::{Evaluation, Phase, Progress};
use crate::agent::diagnostic::Pointer;
use crate::agent::expression::{Purpose, boolean};
use crate::agent::plan::Plan;
use crate::agent::source::{Part, plain_copy, plain_copy_of_data};
use crate::checkpoint::graph::{CheckpointedGraph, Ending, Saver, Screening, Tasks};
use crate::error::{Error, Result, ensure};
use crate::runtime::loops::{GraphAnnouncer, run_id};
use crate::runtime::observer::Observer;
use crate::runtime::schedule;
use crate::value::id::uuid;
use crate::value::{Signal, Text, Value};

/// Runs a Graph's leaves on the Runtime's Workers, asking `evaluation` about each.
pub trait Scheduler {
    /// Runs the whole Graph, and gives the outputs.
    async fn run(&self, graph: usize, concurrency: u64, ids: [Value; 2]) -> Result<Value>;
    /// For running it in waves instead. The outputs gather in the value given with the tasks.
    fn tasks(&self, graph: usize) -> Result<(impl Tasks, Value)>;
    /// Tells that all of those tasks have succeeded.
    fn tasks_finished(&self) -> Result<()>;
    /// Sets the evaluation for the Graph about to run, or clears it.
    fn evaluate_with(&self, evaluation: Option<Rc<Evaluation>>);
    /// Calls the run's `onBoundary` with a deeply frozen `boundary`.
    async fn on_boundary(&self, boundary: Value) -> Result<Value>;
}

pub struct Execution<S> {
    pub plan: Rc<Plan>,
    pub scheduler: S,
    pub options: Value,
    /// Graph to leaf to Worker for `run`, and leaf to Worker for `run_graph`.
    pub bindings: Value,
    /// The Runtime's `graphConcurrency`.
    pub configured_concurrency: Value,
    pub observer: Observer,
}

/// One Graph that is about to run.
struct GraphRun<'a> {
    graph: usize,
    input: Value,
    concurrency: &'a Value,
    signal: &'a Signal,
    /// The `runId` and the `executionId`.
    ids: [Value; 2],
}

/// How a Graph's checkpoints are made.
struct Saving<'a, V> {
    version: Text,
    resume: Value,
    screening: Screening,
    saver: &'a V,
}

const SUSPENDED: &str = "AgentSuspendedError";

impl<S: Scheduler> Execution<S> {
    /// `compiled.runGraph`.
    pub async fn run_graph(&self, graph: usize, input: Value) -> Result<Value> {
        let [concurrency, signal, checkpoint, run_id, execution_id] =
            self.options.fields(["concurrency", "signal", "checkpoint", "runId", "executionId"])?;
        let (concurrency, signal) = (&concurrency, &Signal(signal));
        let run = GraphRun { graph, input, concurrency, signal, ids: [run_id, execution_id] };
        let saving = match checkpoint.is_truthy() {
            true => {
                let [version, resume] = checkpoint.fields(["version", "resume"])?;
                let version = digest_of(array![self.plan.digest()?, &self.bindings, version])?;
                Some(Saving {
                    version,
                    resume,
                    screening: Screening::default(),
                    saver: &checkpoint,
                })
            }
            false => None,
        };
        let (evaluation, results) = self.execute(run, saving).await?;
        evaluation.projection(&results, Purpose::HandOut)
    }

    /// `compiled.run`.
    pub async fn run(&self, input: Value) -> Result<Value> {
        let [concurrency, signal, saves, execution_id, on_graph, on_boundary, before_node] =
            self.options.fields([
                "concurrency",
                "signal",
                "stateCheckpoint",
                "executionId",
                "onGraph",
                "onBoundary",
                "beforeNode",
            ])?;
        let signal = Signal(signal);
        signal.check()?;
        ensure(
            saves.is_truthy() || !before_node.is_truthy(),
            "beforeNode requires an Agent stateCheckpoint",
        )?;
        let open_saves = |it| Saves::new(it, &self.plan, &self.bindings, &input, &self.observer);
        let saves = saves.is_truthy().then(|| open_saves(saves)).transpose()?;
        let saves = saves.as_ref();
        let execution_id = saves.map(|it| &it.id).or(execution_id.present());
        let execution_id = execution_id.cloned().unwrap_or_else(|| uuid().into());

        let mut progress = Progress::blank(self.plan.clone(), input.clone());
        let mut interrupted = saves.map(|it| it.restore(&mut progress)).transpose()?.flatten();
        if interrupted.is_none() {
            progress = Progress::begin(self.plan.clone(), input)?;
        }
        loop {
            signal.check()?;
            let mut is_paused = false;
            match progress.phase {
                Phase::Ready => progress.check_due()?,
                Phase::Running => {
                    let (graph, input) = progress.graph_to_run(Purpose::Keep)?;
                    let ids = [run_id(&execution_id, progress.iteration)?, execution_id.clone()];
                    let run =
                        GraphRun { graph, input, concurrency: &concurrency, signal: &signal, ids };
                    let resume = interrupted.take().unwrap_or_default();
                    self.iterate(&mut progress, run, saves, resume, on_graph.is_truthy()).await?;
                }
                Phase::Boundary => {
                    if on_boundary.is_truthy() {
                        let decision =
                            self.scheduler.on_boundary(boundary(&progress, &execution_id)?).await?;
                        signal.check()?;
                        is_paused = follow(decision, &mut progress, saves.is_some())?;
                    }
                    progress.transition()?;
                }
                Phase::Completed(_) => return progress.output(),
            }
            // A running Graph makes its own saves.
            if let Some(saves) = saves.filter(|_| progress.phase != Phase::Running) {
                saves.stage(&progress)?.save_with(None).await?;
                if is_paused {
                    return Err(Error::detailed("AgentPausedError", "", saves.last_saved.take()));
                }
            }
        }
    }

    async fn iterate(
        &self,
        progress: &mut Progress,
        run: GraphRun<'_>,
        saves: Option<&Saves<'_>>,
        resume: Value,
        is_watched: bool,
    ) -> Result<()> {
        let announcer = is_watched.then(|| GraphAnnouncer {
            options: &self.options,
            loop_id: (&self.plan.id).into(),
            iteration: progress.iteration,
            graph_id: self.plan.graph_name(run.graph).into(),
            nodes: self.plan.programs[run.graph].task_ids.iter().collect(),
        });
        let announce = |status| announcer.as_ref().map_or(Ok(()), |it| it.announce(status));
        let signal = run.signal;
        announce("started")?;
        let outcome = match saves {
            None => self.execute::<Value>(run, None).await,
            Some(saves) => Box::pin(self.execute_saving(progress, run, saves, resume)).await,
        };
        if outcome.is_err() {
            announce("failed")?;
        }
        signal.check()?;
        let (evaluation, results) = outcome?;
        announce("completed")?;
        progress.record(evaluation, &results)
    }

    async fn execute_saving(
        &self,
        progress: &Progress,
        run: GraphRun<'_>,
        saves: &Saves<'_>,
        resume: Value,
    ) -> Result<(Rc<Evaluation>, Value)> {
        let [before_node, approvals] = self.options.fields(["beforeNode", "approvals"])?;
        let screening =
            Screening { hook: before_node.is_truthy().then_some(&self.options).into(), approvals };
        let saver = &saves.stage(progress)?;
        let saving = Saving { version: saves.graph_version()?, resume, screening, saver };
        self.execute(run, Some(saving)).await.map_err(|error| match error {
            Error::Raised(it) if it.class == SUSPENDED => {
                Error::detailed(SUSPENDED, "", saves.last_saved.take())
            }
            error => error,
        })
    }

    async fn execute<V: Saver>(
        &self,
        run: GraphRun<'_>,
        saving: Option<Saving<'_, V>>,
    ) -> Result<(Rc<Evaluation>, Value)> {
        let GraphRun { graph, input, signal, ids, .. } = run;
        let concurrency = schedule::concurrency(run.concurrency, &self.configured_concurrency)?;
        signal.check()?;
        let evaluation = Rc::new(Evaluation::new(self.plan.clone(), graph, input.clone()));
        self.scheduler.evaluate_with(Some(evaluation.clone()));
        let results = match saving {
            None => self.scheduler.run(graph, concurrency, ids).await?,
            Some(Saving { version, resume, screening, saver }) => {
                let (program, [run_id, execution_id]) = (&self.plan.programs[graph], ids);
                let checkpointed = CheckpointedGraph {
                    id: self.plan.graph_name(graph).clone(),
                    task_ids: &program.task_ids,
                    topology: &program.topology,
                    graph_hash: graph_hash(&self.plan, graph)?,
                    is_pinned_by_version: true,
                    version: version.into(),
                    resume,
                    screening,
                    concurrency,
                    run_id,
                    execution_id,
                    signal: signal.clone(),
                    observer: self.observer.clone(),
                };
                let (runner, results) = self.scheduler.tasks(graph)?;
                let leaves = Leaves { runner, evaluation: &evaluation, results: &results };
                // Boxed, so that a run without checkpoints does not carry this future's state.
                if Box::pin(checkpointed.run(&input, &leaves, saver)).await? == Ending::Suspended {
                    return Err(Error::of(SUSPENDED, ""));
                }
                self.scheduler.tasks_finished()?;
                results
            }
        };
        self.scheduler.evaluate_with(None);
        Ok((evaluation, results))
    }
}

fn boundary(progress: &Progress, execution_id: &Value) -> Result<Value> {
    Ok(object! {
        "id" => format!("{}:{}", execution_id.to_js_string()?, progress.iteration),
        "iteration" => progress.iteration,
        "step" => progress.step_name(),
        "state" => plain_copy_of_data(&progress.state)?,
        "result" => plain_copy_of_data(&progress.result)?,
    })
}

/// Checks what `onBoundary` answered and applies its update. Tells whether it asks for a pause.
fn follow(decision: Value, progress: &mut Progress, can_pause: bool) -> Result<bool> {
    if decision.is_undefined() {
        return Ok(false);
    }
    let decision = Part::new(decision, Pointer::to(&["boundary"]));
    let [pause, update] = decision.only(&["update", "pause"])?.value.fields(["pause", "update"])?;
    let is_paused = pause.is_defined() && boolean(&decision.at.child("pause"), &pause)?;
    ensure(can_pause || !is_paused, "Pausing requires an Agent stateCheckpoint")?;
    if update.is_defined() {
        let update = Part::new(plain_copy(&update)?, decision.at.child("update"));
        progress.patch(&*update.object()?);
    }
    Ok(is_paused)
}
