//! The outer Loop of an Agent, as a state machine. A definition without one runs `main` once.
//!
//! | From       | By              | To                                  |
//! |------------|-----------------|-------------------------------------|
//! | `Ready`    | `check_due`     | `Running`, or `Completed` by `while` |
//! | `Running`  | `record`        | `Boundary`                          |
//! | `Boundary` | `transition`    | `Ready` or `Completed`              |

use std::rc::Rc;

use super::Evaluation;
use crate::agent::diagnostic::Pointer;
use crate::agent::expression::{Edit, Evaluator, Purpose, Root, Roots, measure, too_large};
use crate::agent::plan::{OuterLoop, Plan, Step, Target};
use crate::agent::source::Part;
use crate::error::Result;
use crate::runtime::loops::limit_reached;
use crate::value::{MAX_VALUES, Object, Text, Value};

#[derive(Clone, PartialEq)]
pub enum Phase {
    Ready,
    Running,
    Boundary,
    /// With the reason.
    Completed(Text),
}

/// Where a run stands between and during its Graphs, as checkpoints and journals keep it.
pub struct Position {
    pub phase: Phase,
    pub iteration: u64,
    pub step: Text,
    pub state: Value,
    pub result: Value,
}

impl Position {
    /// From the state of an Agent's checkpoint; nothing if that is malformed.
    pub fn read(stored: &Value) -> Result<Option<Self>> {
        let [iteration, step, state, result, phase, termination] =
            stored.fields(["iteration", "step", "state", "result", "phase", "termination"])?;
        let phase = match phase.as_text().as_deref() {
            Some("ready") => Phase::Ready,
            Some("running") => Phase::Running,
            Some("boundary") => Phase::Boundary,
            Some("completed") => {
                Phase::Completed(termination.as_text().unwrap_or("completed".into()))
            }
            _ => return Ok(None),
        };
        let iteration = iteration.as_integer().and_then(|count| u64::try_from(count).ok());
        let (iteration, step) = (iteration.filter(|_| state.is_object()), step.to_js_string()?);
        Ok(iteration.map(|iteration| Self { phase, iteration, step, state, result }))
    }

    /// Undoes [`Position::read`].
    pub fn fields(self) -> impl Iterator<Item = (&'static str, Value)> {
        let (phase, termination) = match self.phase {
            Phase::Ready => ("ready", None),
            Phase::Running => ("running", None),
            Phase::Boundary => ("boundary", None),
            Phase::Completed(reason) => ("completed", Some(reason)),
        };
        let fields = [
            ("iteration", self.iteration.into()),
            ("step", self.step.into()),
            ("state", self.state),
            ("result", self.result),
            ("phase", phase.into()),
            ("termination", termination.into()),
        ];
        fields.into_iter().filter(|(_, value)| value.is_defined())
    }
}

pub struct LoopState {
    plan: Rc<Plan>,
    input: Value,
    /// See [`super::RunOptions::user`].
    pub user: Text,
    pub phase: Phase,
    /// Graphs finished so far.
    pub iteration: u64,
    step: usize,
    /// Always an object that we own.
    pub state: Value,
    pub result: Value,
    /// At least the size of the state. It is measured only when this passes the limit.
    size_bound: usize,
}

impl LoopState {
    pub fn begin(plan: Rc<Plan>, input: Value, user: Text) -> Result<Self> {
        let mut run = Self::blank(plan.clone(), input, user);
        if let Some(outer) = &plan.outer_loop {
            let state = run.evaluator().evaluate(&outer.state, Purpose::Keep)?;
            let at = Pointer::to(&["loop", "state"]);
            run.state = Value::Object(Part::new(state, at).object()?);
            run.step = outer.entry;
        }
        Ok(run)
    }

    pub fn restore(plan: Rc<Plan>, input: Value, user: Text, position: Position) -> Result<Self> {
        let Position { phase, iteration, step, state, result } = position;
        let blank = Self::blank(plan, input, user);
        Ok(Self { step: blank.step_named(&step)?, phase, iteration, state, result, ..blank })
    }

    fn blank(plan: Rc<Plan>, input: Value, user: Text) -> Self {
        let (state, result) = (object! {}, Value::Null);
        Self {
            plan,
            input,
            user,
            phase: Phase::Ready,
            iteration: 0,
            step: 0,
            state,
            result,
            size_bound: 0,
        }
    }

    pub fn position(&self) -> Position {
        let (phase, state, result) = (self.phase.clone(), self.state.clone(), self.result.clone());
        Position { phase, iteration: self.iteration, step: self.step_name(), state, result }
    }

    pub fn step_name(&self) -> Text {
        let step = self.outer().and_then(|outer| outer.steps.get_index(self.step));
        step.map_or("main".into(), |(name, _)| name.clone())
    }

    fn step_named(&self, name: &Text) -> Result<usize> {
        match self.outer() {
            Some(outer) => outer.steps.get_index_of(name).ok_or_else(|| {
                Pointer::to(&["loop", "steps"]).invalid(format!("unknown step {name}"))
            }),
            None if name == "main" => Ok(0),
            None => Err(Pointer::to(&["entry"]).invalid("unknown step")),
        }
    }

    /// Decides whether another Graph runs.
    pub fn check_due(&mut self) -> Result<()> {
        let condition = self.outer().and_then(|outer| outer.condition.as_ref());
        self.phase = match condition.map_or(Ok(true), |it| self.evaluator().holds(it))? {
            false => Phase::Completed("completed".into()),
            true if self.iteration >= self.plan.max_iterations() => return Err(limit_reached()),
            true => Phase::Running,
        };
        Ok(())
    }

    pub fn graph_name(&self) -> &Text {
        self.plan.graph_name(self.graph())
    }

    fn graph(&self) -> usize {
        let main = || self.plan.graphs.get_index_of("main").unwrap_or_default();
        self.step().map_or_else(main, |step| step.graph)
    }

    /// The Graph of the current step, and its input.
    pub fn graph_to_run(&self, purpose: Purpose) -> Result<(usize, Value)> {
        let input = self.step().map(|step| self.evaluator().evaluate(&step.input, purpose));
        Ok((self.graph(), input.unwrap_or_else(|| Ok(self.input.clone()))?))
    }

    /// Takes in the outputs of the Graph that ran.
    pub fn record(&mut self, evaluation: Evaluation) -> Result<()> {
        let purpose = if self.outer().is_some() { Purpose::Keep } else { Purpose::HandOut };
        self.result = evaluation.projection(purpose)?;
        // It may share parts of the state, which could then not be edited in place.
        drop(evaluation);
        let plan = self.plan.clone();
        if let Some(step) = plan.outer_loop.as_ref().map(|outer| &outer.steps[self.step]) {
            self.assign(step)?;
        }
        self.iteration += 1;
        self.phase = Phase::Boundary;
        Ok(())
    }

    /// Every value is computed from the old state before any is stored.
    fn assign(&mut self, step: &Step) -> Result<()> {
        let evaluator = self.evaluator();
        let edit = |(key, value): &(Text, _)| Ok((key.clone(), evaluator.assignment(key, value)?));
        let edits = step.assign.iter().map(edit).collect::<Result<Vec<_>>>()?;
        self.size_bound += evaluator.made();
        self.edit_state(edits);
        if self.size_bound > MAX_VALUES {
            let size = measure(&self.state, MAX_VALUES);
            self.size_bound = size.ok_or_else(|| too_large(&step.at.child("assign")))?;
        }
        Ok(())
    }

    pub fn patch(&mut self, update: &Object) {
        self.edit_state(
            update.iter().map(|(key, value)| (key.clone(), Edit::Replace(value.clone()))),
        );
    }

    fn edit_state(&mut self, edits: impl IntoIterator<Item = (Text, Edit)>) {
        let Value::Object(state) = std::mem::take(&mut self.state) else { return };
        let mut state = Rc::unwrap_or_clone(state);
        for (key, edit) in edits {
            // Letting go of the old value first is what allows the edit to reuse it.
            state.insert(&key, Value::Null);
            state.insert(key, edit.apply());
        }
        self.state = state.into();
    }

    pub fn transition(&mut self) -> Result<()> {
        (self.step, self.phase) = match self.step().map(|step| self.choose(step)).transpose()? {
            Some(Target::Next(step)) => (*step, Phase::Ready),
            Some(Target::End(reason)) => (self.step, Phase::Completed(reason.clone())),
            None => (0, Phase::Completed("completed".into())),
        };
        Ok(())
    }

    fn choose<'a>(&self, step: &'a Step) -> Result<&'a Target> {
        for (condition, target) in &step.transitions {
            if self.evaluator().holds(condition)? {
                return Ok(target);
            }
        }
        Ok(&step.default)
    }

    /// The result of a completed run.
    pub fn output(&self) -> Result<Value> {
        match self.outer().map(|outer| &outer.output) {
            Some(Some(output)) => self.evaluator().evaluate(output, Purpose::HandOut),
            Some(None) => self.state.copied(),
            None => Ok(self.result.clone()),
        }
    }

    fn outer(&self) -> Option<&OuterLoop> {
        self.plan.outer_loop.as_ref()
    }

    fn step(&self) -> Option<&Step> {
        self.outer().map(|outer| &outer.steps[self.step])
    }

    fn evaluator(&self) -> Evaluator<'_, Self> {
        Evaluator::new(self, &self.plan.config)
    }
}

impl Roots for LoopState {
    fn read(&self, root: Root, path: &[Text]) -> Result<Option<Value>> {
        let found = match (root, &self.phase) {
            (Root::State, _) => self.state.own_path(path),
            (Root::Result, _) => self.result.own_path(path),
            (Root::Termination, Phase::Completed(reason)) => {
                object! { "reason" => reason }.own_path(path)
            }
            _ => self.input.own_path(path),
        };
        found.map(Some)
    }
}
