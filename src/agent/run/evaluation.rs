//! What the leaves of one Graph run need: whether each runs, its input, and the projection.
//!
//! Everything follows from the run's input and the outputs so far. So this works just as well on
//! outputs restored from a checkpoint, or on only those that one task's binder is given.

use std::rc::Rc;

use super::solver::{Goal, Known, Solver};
use crate::agent::diagnostic::with_detail;
use crate::agent::expression::{Purpose, array};
use crate::agent::plan::{Invocation, Plan, Program, Requirement};
use crate::checkpoint::graph::Unit;
use crate::error::Result;
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

pub struct Evaluation {
    plan: Rc<Plan>,
    graph: usize,
    input: Value,
    known: Known,
}

pub enum Decision {
    Run,
    Skip,
    /// Its loop has stopped, so it takes the output with this key, or its skip.
    Repeat(Text),
}

impl Evaluation {
    pub fn new(plan: Rc<Plan>, graph: usize, input: Value) -> Self {
        Self { plan, graph, input, known: Known::default() }
    }

    /// `results` holds the outputs by task or by task id, and no key for a skipped task.
    pub fn decide(&self, task: TaskId, results: &Value) -> Result<Decision> {
        let place = self.program().leaves[task as usize].place;
        self.solve(results, |solver| {
            if let Some(previous) = solver.repeated_task(place)? {
                return Ok(Decision::Repeat(previous));
            }
            Ok(if solver.decides_to_skip(place)? { Decision::Skip } else { Decision::Run })
        })
    }

    /// The input of a leaf, or with `forEach` of one of its elements.
    pub fn leaf_input(&self, unit: Unit, results: &Value, purpose: Purpose) -> Result<Value> {
        let items = unit.element.map(|_| self.items(unit.task, results)).transpose()?;
        let element = items.as_ref().zip(unit.element).map(|(items, index)| (&items[index], index));
        let place = self.program().leaves[unit.task as usize].place;
        self.solve(results, |solver| {
            solver.at_node(place, &solver.node(place).input, purpose, element)
        })
    }

    /// The input of a plain leaf. `ahead` is what lies at its `reads_ahead`, or empty.
    pub fn plain_input(
        &self,
        task: TaskId,
        results: &Value,
        ahead: &[Value],
        purpose: Purpose,
    ) -> Result<Value> {
        let place = self.program().leaves[task as usize].place;
        let mut solver = Solver::new(&self.plan, self.graph, &self.input, &self.known, results);
        solver.ahead = ahead;
        solver.solve(|solver| solver.at_node(place, &solver.node(place).input, purpose, None))
    }

    /// The array that a leaf with `forEach` goes through.
    pub fn items(&self, task: TaskId, results: &Value) -> Result<Rc<Vec<Value>>> {
        let place = self.program().leaves[task as usize].place;
        Ok(self
            .solve(results, |solver| solver.goal(Goal::Items(place)))?
            .items()?
            .unwrap_or_default())
    }

    pub fn invocation(&self, task: TaskId) -> &Invocation {
        self.plan.invocation(self.graph, task)
    }

    pub fn projection(&self, results: &Value, purpose: Purpose) -> Result<Value> {
        self.solve(results, |solver| solver.projection(0, purpose))
    }

    /// Fails unless the output of `task` meets its `require`. With `forEach`, each element must.
    pub fn check(&self, task: TaskId, output: &Value) -> Result<()> {
        let Some(for_each) = &self.invocation(task).for_each else {
            return self.check_call(task, output);
        };
        array(&for_each.at, output)?.iter().try_for_each(|element| self.check_call(task, element))
    }

    /// Fails unless what one call of the Worker returned meets the leaf's `require`.
    pub fn check_call(&self, task: TaskId, output: &Value) -> Result<()> {
        let Some(Requirement { path, equals, at }) = &self.invocation(task).require else {
            return Ok(());
        };
        if output.own_path(path)?.deep_equals(equals)? {
            return Ok(());
        }
        let error = at.invalid(format!("output requirement failed: {}", path.join(".")));
        Err(with_detail(error, object! { "cause" => output }))
    }

    fn program(&self) -> &Program {
        &self.plan.programs[self.graph]
    }

    fn solve<'a, T>(
        &'a self,
        results: &Value,
        attempt: impl Fn(&Solver<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        Solver::new(&self.plan, self.graph, &self.input, &self.known, results).solve(attempt)
    }
}
