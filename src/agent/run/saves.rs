//! An Agent's checkpoints for the host's `save`: their format, and resuming from one.

use std::cell::RefCell;
use std::rc::Rc;

use super::{
    GraphRecorders, GraphRun, LoopState, OpenGraph, Phase, Position, RunOptions, RunRecorder, Stop,
};
use crate::agent::Plan;
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::runtime::graph::Later;
use crate::runtime::graph::waves::{GraphIdentity, GraphSaves, Saver, WaveSetup, Waves};
use crate::runtime::observer::Observer;
use crate::value::{Object, Text, Value};

/// The `stateCheckpoint` option of one run.
pub struct AgentSaves<'a> {
    options: &'a RunOptions,
    pub id: Value,
    version: Value,
    definition_hash: Text,
    input_hash: Text,
    observer: &'a Observer,
    /// The checkpoint of the Graph that was running, until that goes on.
    interrupted: RefCell<Value>,
    /// The fields of the state, captured once for all the saves of a Graph.
    fields: RefCell<Vec<(&'static str, Json)>>,
    /// The very object that `save` was last given.
    last_saved: RefCell<Value>,
}

fn digest_of(value: Value) -> Result<Text> {
    Ok(Json::capture(&value)?.digest())
}

impl<'a> AgentSaves<'a> {
    pub fn new(
        options: &'a RunOptions,
        plan: &Plan,
        bindings: &Value,
        input: &Value,
        observer: &'a Observer,
    ) -> Result<Self> {
        let [id, version] = options.state_checkpoint.fields(["id", "version"])?;
        let is_labelled = id.as_nonblank().is_some() && version.as_nonblank().is_some();
        ensure(is_labelled, "Checkpoint ID and version are required")?;
        Ok(Self {
            options,
            id,
            version,
            definition_hash: digest_of(array![plan.digest()?, bindings])?,
            input_hash: digest_of(input.clone())?,
            observer,
            interrupted: RefCell::default(),
            fields: RefCell::default(),
            last_saved: RefCell::default(),
        })
    }

    /// The run where `resume` has it, or else at its start.
    pub fn restore(&self, plan: Rc<Plan>, input: Value) -> Result<LoopState> {
        let resume = self.options.state_checkpoint.get("resume")?;
        let Some(resume) = resume.present() else {
            return LoopState::begin(plan, input, self.options.user.clone());
        };
        let envelope = Envelope::open(resume, &self.scope()?, &self.version)?;
        let stored = &envelope.state.value;
        let hashes = stored.fields(["definitionHash", "inputHash"])?;
        let is_compatible = hashes == [&self.definition_hash, &self.input_hash].map(Value::from);
        ensure(is_compatible, "Agent checkpoint definition or input is incompatible")?;

        let graph = stored.get("graphCheckpoint")?;
        let position = Position::read(stored)?.filter(|it| {
            it.iteration <= plan.max_iterations()
                && (it.phase != Phase::Running || graph.is_truthy())
        });
        let position =
            position.ok_or_else(|| Error::new("Invalid Agent checkpoint execution state"))?;
        self.interrupted.replace((position.phase == Phase::Running).then_some(graph).into());
        let user = stored.get("user")?.as_text().unwrap_or_default();
        let is_other = !self.options.user.is_empty() && self.options.user != user;
        ensure(!is_other, "Agent checkpoint is of another user")?;
        let state = LoopState::restore(plan, input, user, position)?;
        self.report("checkpoint.restored", &envelope).map(|()| state)
    }

    async fn save_with(&self, graph: Option<Json>) -> Result<()> {
        let envelope = Envelope::seal(&self.scope()?, &self.version, || {
            let (own, graph) = (self.fields.borrow(), graph.map(|it| ("graphCheckpoint", it)));
            Ok(Json::object(own.iter().chain(&graph).map(|(key, field)| ((*key).into(), field))))
        })?;
        let saves = &self.options.state_checkpoint;
        let checkpoint = saves.adopt(envelope.to_value())?;
        self.last_saved.replace(checkpoint.clone());
        saves.call_method_async("save", &[checkpoint]).await?;
        self.report("checkpoint.saved", &envelope)
    }

    fn capture(&self, state: &LoopState) -> Result<()> {
        let hashes = [("definitionHash", &self.definition_hash), ("inputHash", &self.input_hash)];
        let hashes = hashes.into_iter().map(|(key, hash)| Ok((key, hash.into())));
        let position = state.position().fields().map(|(key, it)| Ok((key, Json::capture(&it)?)));
        let user = (!state.user.is_empty()).then(|| Ok(("user", (&state.user).into())));
        self.fields.replace(hashes.chain(user).chain(position).collect::<Result<_>>()?);
        Ok(())
    }

    fn scope(&self) -> Result<Value> {
        Ok(format!("agent:{}", self.id.to_js_string()?).into())
    }

    fn report(&self, kind: &str, envelope: &Envelope) -> Result<()> {
        self.observer.report(kind, || envelope.event(&self.id, &self.id))
    }
}

impl Saver for &AgentSaves<'_> {
    fn save<'a>(&'a self, checkpoint: &'a Envelope) -> Later<'a, ()> {
        Box::pin(async { self.save_with(Some(checkpoint.to_json()?)).await })
    }
}

impl GraphRecorders for AgentSaves<'_> {
    fn open<'a>(&'a self, graph: GraphRun<'a>) -> Later<'a, OpenGraph<'a>> {
        Box::pin(async move {
            let version = digest_of(array![&self.definition_hash, &self.version])?;
            let (resume, saver) = (self.interrupted.take(), Box::new(self));
            in_waves(graph, version, resume, saver, self.options, self.observer).await
        })
    }
}

impl RunRecorder for AgentSaves<'_> {
    fn enter_graph(&self, state: &LoopState) -> Result<()> {
        self.capture(state)
    }

    fn reach_boundary<'a>(&'a self, state: &'a mut LoopState) -> Later<'a, ()> {
        self.move_on(state, None)
    }

    fn move_on<'a>(&'a self, state: &'a LoopState, _: Option<&'a Object>) -> Later<'a, ()> {
        Box::pin(async {
            self.capture(state)?;
            self.save_with(None).await
        })
    }

    fn stop(&self, _: &LoopState, reason: Stop) -> Error {
        let class = match reason {
            Stop::Paused => "AgentPausedError",
            Stop::Waiting => "AgentSuspendedError",
        };
        Error::detailed(class, "", self.last_saved.take())
    }
}

/// The `checkpoint` option of `compiled.runGraph`.
pub struct OneGraphSaves<'a> {
    saves: GraphSaves,
    version: Text,
    options: &'a RunOptions,
    observer: &'a Observer,
}

impl<'a> OneGraphSaves<'a> {
    pub fn of(
        options: &'a RunOptions,
        plan: &Plan,
        bindings: &Value,
        observer: &'a Observer,
    ) -> Result<Option<Self>> {
        let checkpoint = options.value.get("checkpoint")?;
        if !checkpoint.is_truthy() {
            return Ok(None);
        }
        let version = digest_of(array![plan.digest()?, bindings, checkpoint.get("version")?])?;
        let saves = GraphSaves { options: checkpoint, last_saved: RefCell::default() };
        Ok(Some(Self { saves, version, options, observer }))
    }

    pub fn suspension(&self) -> Error {
        self.saves.suspension()
    }
}

impl GraphRecorders for OneGraphSaves<'_> {
    fn open<'a>(&'a self, graph: GraphRun<'a>) -> Later<'a, OpenGraph<'a>> {
        Box::pin(async move {
            let (resume, saver) = (self.saves.options.get("resume")?, Box::new(&self.saves));
            in_waves(graph, self.version.clone(), resume, saver, self.options, self.observer).await
        })
    }
}

async fn in_waves<'a>(
    GraphRun { evaluation, tasks, topology, concurrency, ids }: GraphRun<'a>,
    version: Text,
    resume: Value,
    saver: Box<dyn Saver + 'a>,
    options: &RunOptions,
    observer: &Observer,
) -> Result<OpenGraph<'a>> {
    let graph_hash = evaluation.graph_hash()?;
    let setup = WaveSetup {
        tasks,
        task_ids: &evaluation.program().task_ids,
        graph_id: evaluation.graph_name().clone(),
        identity: GraphIdentity { graph_hash, is_of_agent: true, definition_hash: None },
        input: &evaluation.input,
        version: version.into(),
        resume,
        screener: options.screener.clone(),
        approvals: options.approvals.clone(),
        ids,
        saver,
        signal: options.signal.clone(),
        observer: observer.clone(),
    };
    let (waves, schedule) = Waves::open(setup, topology, concurrency).await?;
    Ok(OpenGraph { ids: waves.ids.clone(), recorder: Some(Box::new(waves)), schedule })
}
