//! An Agent's durable checkpoints: their format, and resuming from one.

use std::cell::RefCell;

use super::{Phase, Progress};
use crate::agent::Plan;
use crate::checkpoint::graph::Saver;
use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::runtime::observer::Observer;
use crate::value::{Text, Value};

/// The `stateCheckpoint` option of one run.
pub struct Saves<'a> {
    options: Value,
    pub id: Value,
    version: Value,
    definition_hash: Text,
    input_hash: Text,
    observer: &'a Observer,
    /// The very object that `save` was last given.
    pub last_saved: RefCell<Value>,
}

/// The fields of a checkpoint's state, captured once for all the saves of a Graph.
pub struct Stage<'a> {
    saves: &'a Saves<'a>,
    fields: Vec<(&'static str, Json)>,
}

pub fn digest_of(value: Value) -> Result<Text> {
    Ok(Json::capture(&value)?.digest())
}

impl<'a> Saves<'a> {
    pub fn new(
        options: Value,
        plan: &Plan,
        bindings: &Value,
        input: &Value,
        observer: &'a Observer,
    ) -> Result<Self> {
        let [id, version] = options.fields(["id", "version"])?;
        let is_labelled = id.as_nonblank().is_some() && version.as_nonblank().is_some();
        ensure(is_labelled, "Checkpoint ID and version are required")?;
        let definition_hash = digest_of(array![plan.digest()?, bindings])?;
        let input_hash = digest_of(input.clone())?;
        Ok(Self {
            options,
            id,
            version,
            definition_hash,
            input_hash,
            observer,
            last_saved: RefCell::default(),
        })
    }

    /// The version of the Graph checkpoints inside this run's.
    pub fn graph_version(&self) -> Result<Text> {
        digest_of(array![&self.definition_hash, &self.version])
    }

    /// Moves a blank run to where `resume` says, if there is one. Gives the checkpoint of the Graph
    /// that was running, which is `undefined` in the other phases.
    pub fn restore(&self, progress: &mut Progress) -> Result<Option<Value>> {
        let resume = self.options.get("resume")?;
        let Some(resume) = resume.present() else { return Ok(None) };
        let envelope = Envelope::open(resume, &self.scope()?, &self.version)?;
        let stored = &envelope.state.value;
        let hashes = stored.fields(["definitionHash", "inputHash"])?;
        let is_compatible = hashes == [&self.definition_hash, &self.input_hash].map(Value::from);
        ensure(is_compatible, "Agent checkpoint definition or input is incompatible")?;

        let [iteration, step, state, result, phase, termination, graph] = stored.fields([
            "iteration",
            "step",
            "state",
            "result",
            "phase",
            "termination",
            "graphCheckpoint",
        ])?;
        let iteration = iteration.as_integer().and_then(|count| u64::try_from(count).ok());
        let iteration = iteration.filter(|&count| count <= progress.max_iterations());
        let phase = match phase.as_text().as_deref() {
            Some("ready") => Some(Phase::Ready),
            Some("running") if graph.is_truthy() => Some(Phase::Running),
            Some("boundary") => Some(Phase::Boundary),
            Some("completed") => {
                Some(Phase::Completed(termination.as_text().unwrap_or("completed".into())))
            }
            _ => None,
        };
        let (Some(iteration), Some(phase), true) = (iteration, phase, state.is_object()) else {
            return Err(Error::new("Invalid Agent checkpoint execution state"));
        };
        progress.go_to_step(&step.to_js_string()?)?;
        let graph = if phase == Phase::Running { graph } else { Value::Undefined };
        (progress.iteration, progress.phase) = (iteration, phase);
        (progress.state, progress.result) = (state, result);
        self.report("checkpoint.restored", &envelope)?;
        Ok(Some(graph))
    }

    pub fn stage(&self, progress: &Progress) -> Result<Stage<'_>> {
        let (phase, termination) = match &progress.phase {
            Phase::Ready => ("ready", None),
            Phase::Running => ("running", None),
            Phase::Boundary => ("boundary", None),
            Phase::Completed(reason) => ("completed", Some(reason)),
        };
        let fields: [(_, Value); 8] = [
            ("definitionHash", (&self.definition_hash).into()),
            ("inputHash", (&self.input_hash).into()),
            ("iteration", progress.iteration.into()),
            ("step", progress.step_name().into()),
            ("state", progress.state.clone()),
            ("result", progress.result.clone()),
            ("phase", phase.into()),
            ("termination", termination.into()),
        ];
        let captured = fields.iter().filter(|(_, value)| value.is_defined());
        let fields = captured
            .map(|(key, value)| Ok((*key, Json::capture(value)?)))
            .collect::<Result<_>>()?;
        Ok(Stage { saves: self, fields })
    }

    fn scope(&self) -> Result<Value> {
        Ok(format!("agent:{}", self.id.to_js_string()?).into())
    }

    fn report(&self, kind: &str, envelope: &Envelope) -> Result<()> {
        self.observer.report(kind, || envelope.event(&self.id, &self.id))
    }
}

impl Stage<'_> {
    pub async fn save_with(&self, graph: Option<Json>) -> Result<()> {
        let saves = self.saves;
        let fields = self.fields.iter().map(|(key, field)| (*key, field));
        let fields = fields.chain(graph.as_ref().map(|graph| ("graphCheckpoint", graph)));
        let state = || Ok(Json::object(fields.map(|(key, field)| (key.into(), field))));
        let envelope = Envelope::seal(&saves.scope()?, &saves.version, state)?;
        let checkpoint = saves.options.adopt(envelope.to_value())?;
        saves.last_saved.replace(checkpoint.clone());
        saves.options.call_method_async("save", &[checkpoint]).await?;
        saves.report("checkpoint.saved", &envelope)
    }
}

impl Saver for Stage<'_> {
    async fn save(&self, checkpoint: &Envelope) -> Result<()> {
        self.save_with(Some(checkpoint.to_json()?)).await
    }
}
