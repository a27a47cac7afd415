//! An Agent's leaves as the tasks of one Graph run: whether each runs, its input, and the projection.
//!
//! Everything follows from the run's input and the outputs so far. So this works just as well on
//! outputs that were stored, or on only those that one task's binder is given.

use std::cell::OnceCell;
use std::rc::Rc;

use super::outputs::Outputs;
use super::solver::{Goal, Known, Solver};
use crate::agent::conversation::Conversation;
use crate::agent::expression::{Purpose, array};
use crate::agent::plan::{Invocation, Plan, Program, Requirement};
use crate::checkpoint::Json;
use crate::error::Result;
use crate::runtime::graph::composite::{Composite, Inner};
use crate::runtime::graph::{Approval, CallId, FanOut, Policy, Reuse, Tasks};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

pub struct Evaluation {
    plan: Rc<Plan>,
    pub graph: usize,
    pub input: Value,
    outputs: Outputs,
    known: Known,
    /// The types of Node whose Workers can be given frozen values, which spares copying those.
    pub lends_to: Option<Rc<Vec<Value>>>,
    /// Whose threads its agent nodes use.
    pub user: Text,
}

impl Evaluation {
    pub fn new(plan: Rc<Plan>, graph: usize, input: Value) -> Self {
        let outputs = Outputs::ByTask(vec![OnceCell::new(); plan.programs[graph].leaves.len()]);
        Self::with_outputs(plan, graph, input, outputs)
    }

    /// Over a host's `record` of outputs by task id.
    pub fn over(plan: Rc<Plan>, graph: usize, input: Value, record: Value) -> Self {
        Self::with_outputs(plan, graph, input, Outputs::ById(record))
    }

    fn with_outputs(plan: Rc<Plan>, graph: usize, input: Value, outputs: Outputs) -> Self {
        Self {
            plan,
            graph,
            input,
            outputs,
            known: Known::default(),
            lends_to: None,
            user: Text::default(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.plan.programs[self.graph]
    }

    pub fn graph_name(&self) -> &Text {
        self.plan.graph_name(self.graph)
    }

    pub fn projection(&self, purpose: Purpose) -> Result<Value> {
        self.solve(|solver| solver.projection(0, purpose))
    }

    /// The digest of each task's id, Node type and dependencies.
    pub fn graph_hash(&self) -> Result<Text> {
        let program = self.program();
        if let Some(hash) = program.hash.get() {
            return Ok(hash.clone());
        }
        let id = |task: TaskId| &program.task_ids[task as usize];
        let describe = |task| {
            let dependencies: Value = program.dependencies(task).into_iter().map(id).collect();
            array![id(task), &self.invocation(task).node_type, dependencies]
        };
        let hash = Json::digest_of_list((0..program.leaves.len() as TaskId).map(describe))?;
        Ok(program.hash.get_or_init(|| hash).clone())
    }

    /// What the conditions and local loops say of a leaf, whatever its `forEach` has.
    pub fn gate(&self, task: TaskId) -> Result<Reuse> {
        let leaf = &self.program().leaves[task as usize];
        if !leaf.is_conditional {
            return Ok(Reuse::No);
        }
        self.solve(|solver| {
            Ok(match solver.repeated_task(leaf.place)? {
                // Its loop has stopped, so it takes the output of the round before, or its skip.
                Some(earlier) if self.outputs.has(self.program(), earlier)? => {
                    Reuse::Output(self.outputs.read(self.program(), earlier, &[])?)
                }
                Some(_) => Reuse::Skip,
                None if solver.decides_to_skip(leaf.place)? => Reuse::Skip,
                None => Reuse::No,
            })
        })
    }

    fn evaluate_input(&self, call: CallId, purpose: Purpose) -> Result<Value> {
        let items = call.element.map(|_| self.items(call.task)).transpose()?;
        let element = items.as_ref().zip(call.element).map(|(items, index)| (&items[index], index));
        let place = self.program().leaves[call.task as usize].place;
        self.solve(|solver| solver.at_node(place, &solver.node(place).input, purpose, element))
    }

    /// The array that a leaf with `forEach` goes through.
    fn items(&self, task: TaskId) -> Result<Rc<Vec<Value>>> {
        let place = self.program().leaves[task as usize].place;
        Ok(self.solve(|solver| solver.goal(Goal::Items(place)))?.items()?.unwrap_or_default())
    }

    fn invocation(&self, task: TaskId) -> &Invocation {
        self.plan.invocation(self.graph, task)
    }

    fn solve<T>(&self, attempt: impl Fn(&Solver) -> Result<T>) -> Result<T> {
        Solver::new(&self.plan, self.graph, &self.input, &self.known, &self.outputs).solve(attempt)
    }
}

impl Tasks for Evaluation {
    fn describe(&self, task: TaskId) -> Result<(Text, Text)> {
        let id = self.program().task_ids[task as usize].clone();
        Ok((id, self.invocation(task).node_type.clone()))
    }

    fn policy(&self, task: TaskId) -> Policy {
        let leaf = self.invocation(task);
        Policy {
            retry: leaf.retry,
            timeout_ms: leaf.timeout_ms,
            is_idempotent: leaf.is_idempotent,
            has_elements: leaf.for_each.is_some(),
            reports_timeouts: false,
            approval: Some(Approval::for_node(&leaf.node_type)),
        }
    }

    fn fan_out(&self, task: TaskId) -> Option<FanOut> {
        let concurrency = self.invocation(task).for_each.as_ref()?.concurrency;
        let items = matches!(self.gate(task), Ok(Reuse::No)).then(|| self.items(task))?.ok()?;
        (!items.is_empty()).then(|| FanOut { count: items.len(), concurrency })
    }

    fn reuse(&self, task: TaskId) -> Result<Reuse> {
        match self.gate(task)? {
            // It has not fanned out, so its items fail here or there are none.
            Reuse::No if self.invocation(task).for_each.is_some() => {
                self.items(task).map(|_| Reuse::Output(array![]))
            }
            reuse => Ok(reuse),
        }
    }

    fn compose(&self, call: CallId, inner: Inner) -> Option<Composite> {
        self.invocation(call.task).agent.as_ref()?;
        if call.element.is_none() && !matches!(self.reuse(call.task), Ok(Reuse::No)) {
            return None;
        }
        let (plan, leaf, user) = (self.plan.clone(), (self.graph, call.task), self.user.clone());
        let open = |settings| Conversation::new(plan, leaf, settings, user, inner);
        let conversation = self.shown_input(call).and_then(open);
        Some(Box::pin(async { conversation?.run().await }))
    }

    fn input(&self, call: CallId) -> Result<Value> {
        if let Some(node) = &self.invocation(call.task).agent {
            return Err(node.at.invalid("an agent node runs only through run, stream or runGraph"));
        }
        let node = || Value::from(&self.invocation(call.task).node_type);
        let is_lent = self.lends_to.as_ref().is_some_and(|nodes| nodes.contains(&node()));
        self.evaluate_input(call, if is_lent { Purpose::Lend } else { Purpose::HandOut })
    }

    fn shown_input(&self, call: CallId) -> Result<Value> {
        self.evaluate_input(call, Purpose::Keep)
    }

    /// With `forEach`, each element must meet the leaf's `require`.
    fn check(&self, call: CallId, output: &Value) -> Result<()> {
        let Invocation { require, for_each, .. } = self.invocation(call.task);
        let Some(Requirement { path, equals, at }) = require else { return Ok(()) };
        let check = |output: &Value| {
            if output.own_path(path)?.deep_equals(equals)? {
                return Ok(());
            }
            let error = at.invalid(format!("output requirement failed: {}", path.join(".")));
            Err(error.with_more_detail(object! { "cause" => output }))
        };
        match for_each.as_ref().filter(|_| call.element.is_none()) {
            Some(for_each) => array(&for_each.at, output)?.iter().try_for_each(check),
            None => check(output),
        }
    }

    fn keep(&self, task: TaskId, output: Value, _: bool) -> Result<()> {
        if let Outputs::ByTask(outputs) = &self.outputs {
            outputs[task as usize].get_or_init(|| output);
        }
        Ok(())
    }
}
