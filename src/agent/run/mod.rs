//! One run of an Agent, from its input to its result.
//!
//! This steps the outer Loop (`loop_state`) and calls the host's hooks. Each Graph goes to the
//! conductor in `runtime::graph`, with an `evaluation` as its tasks. Whether the run is plain,
//! checkpointed (`saves`), stored or replayed is up to its [`RunRecorder`].

mod evaluation;
mod loop_state;
mod options;
mod outputs;
mod saves;
mod solver;

use std::cell::RefCell;
use std::rc::Rc;

pub use evaluation::Evaluation;
pub use loop_state::{LoopState, Phase, Position};
pub use options::{RunOptions, user_of};

use self::saves::{AgentSaves, OneGraphSaves};
use super::Plan;
use super::diagnostic::Pointer;
use super::expression::{Purpose, boolean};
use super::source::{Part, plain_copy, plain_copy_of_data};
use crate::error::{Error, Result, ensure};
use crate::runtime::graph::composite::Composed;
use crate::runtime::graph::{Conductor, Dispatch, GraphEnd, Later, Recorder, Tasks};
use crate::runtime::loops::{GraphAnnouncer, run_id};
use crate::runtime::observer::Observer;
use crate::runtime::schedule::{self, Schedule, Topology};
use crate::value::id::uuid;
use crate::value::{Object, Text, Value};

/// The host's side of an Agent's run.
#[allow(async_fn_in_trait, reason = "these futures never leave the host's thread")]
pub trait AgentDispatch: Dispatch {
    /// `ids` are the `runId` and the `executionId`. `user` is empty if the run names none.
    fn begin_graph(&self, _graph: usize, _ids: &[Value; 2], _user: &Text) -> Result<()> {
        Ok(())
    }

    fn end_graph(&self, outcome: Result<GraphEnd>) -> Result<GraphEnd> {
        outcome
    }

    /// Calls the run's `onBoundary` with a deeply frozen `boundary`.
    async fn on_boundary(&self, _boundary: Value) -> Result<Value> {
        Ok(Value::Undefined)
    }
}

/// Makes the [`Recorder`] of each Graph.
pub trait GraphRecorders {
    fn open<'a>(&'a self, graph: GraphRun<'a>) -> Later<'a, OpenGraph<'a>>;
}

/// Keeps the points between Graphs too.
pub trait RunRecorder: GraphRecorders {
    /// A Graph is about to run.
    fn enter_graph(&self, _state: &LoopState) -> Result<()> {
        Ok(())
    }

    /// A Graph has finished, and the run stands at the boundary after it.
    fn reach_boundary<'a>(&'a self, state: &'a mut LoopState) -> Later<'a, ()>;
    /// The run has left a boundary with this `update`, or else has ended by its `while`.
    fn move_on<'a>(&'a self, state: &'a LoopState, update: Option<&'a Object>) -> Later<'a, ()>;
    /// The error with which the run stops, to be resumed later.
    fn stop(&self, state: &LoopState, reason: Stop) -> Error;
}

pub enum Stop {
    Paused,
    Waiting,
}

/// One Graph that is about to run.
pub struct GraphRun<'a> {
    pub evaluation: &'a Evaluation,
    /// Those of `evaluation`, and the calls of its agent nodes.
    pub tasks: &'a dyn Tasks,
    pub topology: Topology,
    pub concurrency: u64,
    pub ids: [Value; 2],
}

pub struct OpenGraph<'a> {
    pub recorder: Option<Box<dyn Recorder + 'a>>,
    pub schedule: Schedule,
    pub ids: [Value; 2],
}

impl<'a> GraphRun<'a> {
    /// With all of its tasks still to be admitted.
    pub fn recorded_by(self, recorder: Option<Box<dyn Recorder + 'a>>) -> OpenGraph<'a> {
        let schedule = Schedule::new(self.topology, self.concurrency);
        OpenGraph { recorder, schedule, ids: self.ids }
    }
}

pub struct AgentRun<'a, D> {
    pub plan: Rc<Plan>,
    pub dispatch: &'a D,
    pub options: &'a RunOptions,
    /// See [`Evaluation::lends_to`].
    pub lends_to: Option<Rc<Vec<Value>>>,
}

impl<D: AgentDispatch> AgentRun<'_, D> {
    /// `compiled.run`. `bindings` map each Graph's leaves to Workers.
    pub async fn run(&self, input: Value, bindings: &Value, observer: &Observer) -> Result<Value> {
        let RunOptions { state_checkpoint, screener, execution_id, signal, .. } = self.options;
        signal.check()?;
        if !state_checkpoint.is_truthy() {
            ensure(
                screener.is_undefined(),
                "beforeNode requires a run store or an Agent stateCheckpoint",
            )?;
            let id = execution_id.present().cloned().unwrap_or_else(|| uuid().into());
            let state = LoopState::begin(self.plan.clone(), input, self.options.user.clone())?;
            return self.conduct(state, &id, None).await;
        }
        let saves = AgentSaves::new(self.options, &self.plan, bindings, &input, observer)?;
        let state = saves.restore(self.plan.clone(), input)?;
        Box::pin(self.conduct(state, &saves.id, Some(&saves))).await
    }

    /// `compiled.runGraph`. `bindings` map its leaves to Workers.
    pub async fn run_one_graph(
        &self,
        graph: usize,
        input: Value,
        bindings: &Value,
        observer: &Observer,
    ) -> Result<Value> {
        let saves = OneGraphSaves::of(self.options, &self.plan, bindings, observer)?;
        let ids = self.options.value.fields(["runId", "executionId"])?;
        let tasks = self.evaluation(graph, input, &self.options.user);
        let end = self.run_graph(&tasks, ids, saves.as_ref().map(|it| it as _)).await?;
        match saves.filter(|_| end == GraphEnd::Waiting) {
            Some(saves) => Err(saves.suspension()),
            None => tasks.projection(Purpose::HandOut),
        }
    }

    /// Takes the run from `state` to its result.
    pub async fn conduct(
        &self,
        mut state: LoopState,
        execution_id: &Value,
        recorder: Option<&dyn RunRecorder>,
    ) -> Result<Value> {
        loop {
            self.options.signal.check()?;
            match state.phase {
                Phase::Ready => {
                    state.check_due()?;
                    if let Some(recorder) = recorder.filter(|_| state.phase != Phase::Running) {
                        recorder.move_on(&state, None).await?;
                    }
                }
                Phase::Running => self.iterate(&mut state, execution_id, recorder).await?,
                Phase::Boundary => self.cross(&mut state, execution_id, recorder).await?,
                Phase::Completed(_) => return state.output(),
            }
        }
    }

    async fn iterate(
        &self,
        state: &mut LoopState,
        execution_id: &Value,
        recorder: Option<&dyn RunRecorder>,
    ) -> Result<()> {
        let (graph, input) = state.graph_to_run(Purpose::Keep)?;
        let tasks = self.evaluation(graph, input, &state.user);
        let announcer = self.options.watches_graphs.then(|| GraphAnnouncer {
            options: &self.options.value,
            loop_id: (&self.plan.id).into(),
            iteration: state.iteration,
            graph_id: tasks.graph_name().into(),
            nodes: tasks.program().task_ids.iter().collect(),
        });
        let announce = |status| announcer.as_ref().map_or(Ok(()), |it| it.announce(status));
        announce("started")?;
        let ids = [run_id(execution_id, state.iteration)?, execution_id.clone()];
        let end = match recorder.map_or(Ok(()), |it| it.enter_graph(state)) {
            Ok(()) => self.run_graph(&tasks, ids, recorder.map(|it| it as _)).await,
            Err(error) => Err(error),
        };
        if end.is_err() {
            announce("failed")?;
        }
        self.options.signal.check()?;
        if let (GraphEnd::Waiting, Some(recorder)) = (end?, recorder) {
            announce("suspended")?;
            return Err(recorder.stop(state, Stop::Waiting));
        }
        announce("completed")?;
        state.record(tasks)?;
        match recorder {
            Some(recorder) => recorder.reach_boundary(state).await,
            None => Ok(()),
        }
    }

    async fn run_graph(
        &self,
        evaluation: &Evaluation,
        ids: [Value; 2],
        recorders: Option<&dyn GraphRecorders>,
    ) -> Result<GraphEnd> {
        let RunOptions { concurrency, configured_concurrency, signal, approver, .. } = self.options;
        let concurrency = schedule::concurrency(concurrency, configured_concurrency)?;
        signal.check()?;
        let program = evaluation.program();
        let topology = Topology::decode(&program.topology);
        let composed =
            program.has_agent_nodes.then(|| Composed::new(evaluation, program.leaves.len()));
        let tasks = composed.as_ref().map_or(evaluation as &dyn Tasks, |it| it);
        let graph = GraphRun { evaluation, tasks, topology, concurrency, ids };
        let OpenGraph { recorder, schedule, ids } = match recorders {
            Some(recorders) => recorders.open(graph).await?,
            None => graph.recorded_by(None),
        };
        let (dispatch, recorder) = (self.dispatch, recorder.as_deref());
        dispatch.begin_graph(evaluation.graph, &ids, &evaluation.user)?;
        let first_error = RefCell::default();
        let conductor = Conductor { tasks, dispatch, recorder, signal, approver, first_error };
        dispatch.end_graph(conductor.run(schedule).await)
    }

    async fn cross(
        &self,
        state: &mut LoopState,
        execution_id: &Value,
        recorder: Option<&dyn RunRecorder>,
    ) -> Result<()> {
        let (mut update, mut is_paused) = (Rc::default(), false);
        if self.options.watches_boundaries {
            let decision = self.dispatch.on_boundary(boundary(state, execution_id)?).await?;
            self.options.signal.check()?;
            (update, is_paused) = read_decision(decision, recorder.is_some())?;
            state.patch(&update);
        }
        state.transition()?;
        let Some(recorder) = recorder else { return Ok(()) };
        recorder.move_on(state, Some(&update)).await?;
        if is_paused { Err(recorder.stop(state, Stop::Paused)) } else { Ok(()) }
    }

    fn evaluation(&self, graph: usize, input: Value, user: &Text) -> Evaluation {
        let mut tasks = Evaluation::new(self.plan.clone(), graph, input);
        tasks.lends_to.clone_from(&self.lends_to);
        tasks.user.clone_from(user);
        tasks
    }
}

fn boundary(state: &LoopState, execution_id: &Value) -> Result<Value> {
    Ok(object! {
        "id" => format!("{}:{}", execution_id.to_js_string()?, state.iteration),
        "iteration" => state.iteration,
        "step" => state.step_name(),
        "state" => plain_copy_of_data(&state.state)?,
        "result" => plain_copy_of_data(&state.result)?,
    })
}

/// Checks what `onBoundary` answered. Gives its update, and whether it asks for a pause.
fn read_decision(decision: Value, can_pause: bool) -> Result<(Rc<Object>, bool)> {
    if decision.is_undefined() {
        return Ok(Default::default());
    }
    let decision = Part::new(decision, Pointer::to(&["boundary"]));
    let [pause, update] = decision.only(&["update", "pause"])?.value.fields(["pause", "update"])?;
    let is_paused = pause.is_defined() && boolean(&decision.at.child("pause"), &pause)?;
    ensure(can_pause || !is_paused, "Pausing requires an Agent stateCheckpoint")?;
    let read = |it| Part::new(plain_copy(it)?, decision.at.child("update")).object();
    Ok((update.defined().map(read).transpose()?.unwrap_or_default(), is_paused))
}
