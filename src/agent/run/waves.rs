//! An Agent's leaves as the tasks of a checkpointed Graph.

use super::{Decision, Evaluation};
use crate::agent::Plan;
use crate::agent::expression::Purpose;
use crate::checkpoint::Json;
use crate::checkpoint::graph::{FanOut, Tasks, Unit};
use crate::error::Result;
use crate::runtime::schedule::TaskId;
use crate::value::{Pending, Text, Value};

/// Adds what the definition says of each leaf to the `runner`, which knows only how to run one.
///
/// An expression that fails here is passed over: running the leaf then fails in the usual way.
pub struct Leaves<'a, T> {
    pub runner: T,
    pub evaluation: &'a Evaluation,
    pub results: &'a Value,
}

impl<T> Leaves<'_, T> {
    fn will_run(&self, task: TaskId) -> bool {
        matches!(self.evaluation.decide(task, self.results), Ok(Decision::Run))
    }
}

impl<T: Tasks> Tasks for Leaves<'_, T> {
    fn identify(&self, run_id: &Value, execution_id: &Value) -> Result<()> {
        self.runner.identify(run_id, execution_id)
    }

    fn reserve(&self, tasks: Vec<TaskId>) -> Result<()> {
        self.runner.reserve(tasks)
    }

    fn restore(&self, unit: Unit, output: &Value) -> Result<()> {
        match self.evaluation.invocation(unit.task).for_each {
            Some(_) if unit.element.is_some() => self.evaluation.check_call(unit.task, output),
            _ => self.runner.restore(unit, output),
        }
    }

    fn start(&self, unit: Unit) -> Pending {
        self.runner.start(unit)
    }

    fn fan_out(&self, task: TaskId) -> Option<FanOut> {
        let for_each =
            self.evaluation.invocation(task).for_each.as_ref().filter(|_| self.will_run(task))?;
        let count = self.evaluation.items(task, self.results).ok()?.len();
        Some(FanOut { count, concurrency: for_each.concurrency })
    }

    fn is_idempotent(&self, task: TaskId) -> bool {
        self.evaluation.invocation(task).is_idempotent
    }

    fn pending_call(&self, unit: Unit, id: &Text) -> Option<Value> {
        let invocation = self.evaluation.invocation(unit.task);
        let is_call =
            invocation.for_each.is_some() == unit.element.is_some() && self.will_run(unit.task);
        let input =
            is_call.then(|| self.evaluation.leaf_input(unit, self.results, Purpose::Keep))?.ok()?;
        Some(object! { "id" => id, "node" => &invocation.node_type, "input" => input })
    }
}

/// The digest of each task's id, Node type and dependencies.
pub fn graph_hash(plan: &Plan, graph: usize) -> Result<Text> {
    let program = &plan.programs[graph];
    if let Some(hash) = program.hash.get() {
        return Ok(hash.clone());
    }
    let id = |task: TaskId| &program.task_ids[task as usize];
    let describe = |task| {
        let dependencies: Value = program.dependencies(task).into_iter().map(id).collect();
        array![id(task), &plan.invocation(graph, task).node_type, dependencies]
    };
    let hash = Json::digest_of_list((0..program.leaves.len() as TaskId).map(describe))?;
    Ok(program.hash.get_or_init(|| hash).clone())
}
