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

pub struct Progress {
    plan: Rc<Plan>,
    input: Value,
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

impl Progress {
    pub fn begin(plan: Rc<Plan>, input: Value) -> Result<Self> {
        let mut progress = Self::blank(plan.clone(), input);
        if let Some(outer) = &plan.outer_loop {
            let state = progress.evaluator().evaluate(&outer.state, Purpose::Keep)?;
            let at = Pointer::to(&["loop", "state"]);
            progress.state = Value::Object(Part::new(state, at).object()?);
            progress.step = outer.entry;
        }
        Ok(progress)
    }

    /// A run at its start, before its state is evaluated or restored.
    pub fn blank(plan: Rc<Plan>, input: Value) -> Self {
        let (state, result) = (object! {}, Value::Null);
        Self {
            plan,
            input,
            phase: Phase::Ready,
            iteration: 0,
            step: 0,
            state,
            result,
            size_bound: 0,
        }
    }

    pub fn max_iterations(&self) -> u64 {
        self.outer().map_or(1, |outer| outer.max_iterations)
    }

    pub fn step_name(&self) -> Text {
        let step = self.outer().and_then(|outer| outer.steps.get_index(self.step));
        step.map_or("main".into(), |(name, _)| name.clone())
    }

    pub fn go_to_step(&mut self, name: &Text) -> Result<()> {
        self.step = match self.outer() {
            Some(outer) => outer.steps.get_index_of(name).ok_or_else(|| {
                Pointer::to(&["loop", "steps"]).invalid(format!("unknown step {name}"))
            })?,
            None if name == "main" => 0,
            None => return Err(Pointer::to(&["entry"]).invalid("unknown step")),
        };
        Ok(())
    }

    /// Decides whether another Graph runs.
    pub fn check_due(&mut self) -> Result<()> {
        let condition = self.outer().and_then(|outer| outer.condition.as_ref());
        self.phase = match condition.map_or(Ok(true), |it| self.evaluator().holds(it))? {
            false => Phase::Completed("completed".into()),
            true if self.iteration >= self.max_iterations() => return Err(limit_reached()),
            true => Phase::Running,
        };
        Ok(())
    }

    /// The Graph of the current step, and its input.
    pub fn graph_to_run(&self, purpose: Purpose) -> Result<(usize, Value)> {
        Ok(match self.step() {
            Some(step) => (step.graph, self.evaluator().evaluate(&step.input, purpose)?),
            None => (self.plan.graphs.get_index_of("main").unwrap_or_default(), self.input.clone()),
        })
    }

    /// Takes in the outputs of the Graph that ran.
    pub fn record(&mut self, evaluation: Rc<Evaluation>, results: &Value) -> Result<()> {
        let purpose = if self.outer().is_some() { Purpose::Keep } else { Purpose::HandOut };
        self.result = evaluation.projection(results, purpose)?;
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

impl Roots for Progress {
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
