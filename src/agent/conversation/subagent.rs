//! A Graph as a tool. Its leaves are inner calls of the conversation, so they share the run's journal,
//! approvals and cancellation.

use std::cell::RefCell;
use std::rc::Rc;

use super::Conversation;
use super::settings::Settings;
use super::tools::success;
use crate::agent::expression::Purpose;
use crate::agent::run::Evaluation;
use crate::error::Error;
use crate::runtime::graph::answered::{Answered, Offline};
use crate::runtime::graph::composite::{Halt, Inner, InnerCall};
use crate::runtime::graph::{CallId, Conductor, GraphEnd, ReadyCalls, Reuse, Tasks};
use crate::runtime::schedule::{Schedule, Topology};
use crate::value::schema::{Schema, Subject};
use crate::value::{Signal, Value};
use crate::workers::infer::spending::Spending;

impl Conversation {
    /// Gives an `ExternalResult`. Arguments that do not fit, and an output that cannot be made, are the
    /// model's to deal with. A leaf that fails may have had its effect, so it fails the run.
    pub(super) async fn call_graph(
        &self,
        name: &str,
        graph: usize,
        schema: &Schema,
        arguments: &Value,
    ) -> Result<Value, Halt> {
        let mut tasks = Evaluation::new(self.plan.clone(), graph, arguments.clone());
        tasks.user.clone_from(&self.user);
        let checked = schema.check(arguments, Subject("arguments", Error::new));
        if let Err(error) = checked.and_then(|()| self.check_first_inputs(&tasks)) {
            return Ok(failed("INVALID_ARGUMENTS", &error));
        }
        let tasks = Rc::new(tasks);
        self.run_graph(&tasks, &self.inner.under(name)).await?;
        Ok(tasks.projection(Purpose::Keep).map_or_else(|it| failed("GRAPH_FAILED", &it), success))
    }

    /// A schema seldom rules out all that the Graph cannot begin with, such as an empty question.
    fn check_first_inputs(&self, tasks: &Evaluation) -> Result<(), Error> {
        let mut ready = ReadyCalls::new(schedule_of(tasks));
        while ready.admit(|task| tasks.fan_out(task), |_| None).is_some() {}
        for call in ready.calls {
            if call.element.is_some() || matches!(tasks.reuse(call.task)?, Reuse::No) {
                let input = tasks.shown_input(call)?;
                if let Some(node) = &self.plan.invocation(tasks.graph, call.task).agent {
                    Settings::read(input.snapshot()?, &node.at)?;
                }
            }
        }
        Ok(())
    }

    async fn run_graph(&self, tasks: &Rc<Evaluation>, inner: &Inner) -> Result<(), Halt> {
        let blamed = RefCell::new(Vec::new());
        let answer = async |call| match self.run_leaf(tasks, call, inner).await {
            Ok(output) => Ok(Some(output)),
            Err(Halt::Waiting) => Ok(None),
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::CallFailed(error)) => {
                blamed.borrow_mut().push(error.clone());
                Err(error)
            }
        };
        let conductor = Conductor {
            tasks: &**tasks,
            dispatch: &Offline,
            recorder: Some(&Answered(answer)),
            signal: &Signal::default(),
            approver: &Value::Undefined,
            first_error: RefCell::default(),
        };
        match conductor.run(schedule_of(tasks)).await {
            Ok(GraphEnd::Finished) => Ok(()),
            Ok(GraphEnd::Waiting) => Err(Halt::Waiting),
            Err(error) if blamed.borrow().contains(&error) => Err(Halt::CallFailed(error)),
            Err(error) => Err(Halt::Failed(error)),
        }
    }

    async fn run_leaf(
        &self,
        tasks: &Rc<Evaluation>,
        call: CallId,
        inner: &Inner,
    ) -> Result<Value, Halt> {
        let (id, node) = tasks.describe(call.task)?;
        let name = call.name(&id);
        if let Some(conversation) = tasks.compose(call, inner.under(&name)) {
            return conversation.await.inspect(|value| self.spend(Some(Spending::read(value))));
        }
        let binding = Some((tasks.graph, call.task));
        let output = inner.call(&name, InnerCall { tasks: tasks.clone(), call, binding }).await;
        output.inspect(|output| self.spend(Spending::of_result(&node, output)))
    }
}

fn schedule_of(tasks: &Evaluation) -> Schedule {
    Schedule::new(Topology::decode(&tasks.program().topology), u64::MAX)
}

fn failed(code: &str, error: &Error) -> Value {
    let error = object! { "code" => code, "message" => error.message() };
    object! { "status" => "failed", "error" => error }
}
