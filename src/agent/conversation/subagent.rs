//! A Graph as a tool. Its leaves are inner calls of the conversation, so they share the run's journal,
//! approvals and cancellation.

use std::rc::Rc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Conversation;
use super::settings::Settings;
use super::tools::success;
use crate::agent::expression::Purpose;
use crate::agent::run::Evaluation;
use crate::error::Error;
use crate::runtime::graph::composite::{Halt, Inner, InnerCall};
use crate::runtime::graph::{CallId, ReadyCalls, Reuse, Tasks};
use crate::runtime::schedule::{Schedule, Topology};
use crate::value::Value;
use crate::value::schema::{Schema, Subject};
use crate::workers::infer::spending::Spending;

impl Conversation {
    /// Gives an `ExternalResult`. Arguments that do not fit, and an output that cannot be made, are the
    /// model's to deal with. A leaf that fails may have had its effect, so it fails the run.
    pub(super) async fn call_graph(
        &self,
        name: &str,
        graph: usize,
        input_schema: &Value,
        arguments: &Value,
    ) -> Result<Value, Halt> {
        let schema = Schema::compile(input_schema, Subject("inputSchema", Error::new))?;
        let checked = schema.check(arguments, Subject("arguments", Error::new));
        if let Err(error) = checked.and_then(|()| self.check_first_inputs(graph, arguments)) {
            return Ok(failed("INVALID_ARGUMENTS", &error));
        }
        let mut tasks = Evaluation::new(self.plan.clone(), graph, arguments.clone());
        tasks.user.clone_from(&self.user);
        let tasks = Rc::new(tasks);
        self.run_graph(&tasks, &self.inner.under(name)).await?;
        Ok(tasks.projection(Purpose::Keep).map_or_else(|it| failed("GRAPH_FAILED", &it), success))
    }

    /// A schema seldom rules out all that the Graph cannot begin with, such as an empty question.
    fn check_first_inputs(&self, graph: usize, arguments: &Value) -> Result<(), Error> {
        let tasks = Evaluation::new(self.plan.clone(), graph, arguments.clone());
        let mut ready = ready_calls(&tasks);
        while ready.admit(|task| tasks.fan_out(task), |_| None).is_some() {}
        for call in ready.calls {
            if call.element.is_some() || matches!(tasks.reuse(call.task)?, Reuse::No) {
                let input = tasks.shown_input(call)?;
                if let Some(node) = &self.plan.invocation(graph, call.task).agent {
                    Settings::read(input.snapshot()?, &node.at)?;
                }
            }
        }
        Ok(())
    }

    async fn run_graph(&self, tasks: &Rc<Evaluation>, inner: &Inner) -> Result<(), Halt> {
        let mut ready = ready_calls(tasks);
        let (mut running, mut halt) = (FuturesUnordered::new(), None);
        loop {
            if matches!(halt, None | Some(Halt::Waiting)) {
                while ready.admit(|task| tasks.fan_out(task), |_| None).is_some() {}
                let start = |call| self.run_leaf(tasks, call, inner).map(move |it| (call, it));
                running.extend(ready.calls.drain(..).map(start));
            }
            let Some((call, outcome)) = running.next().await else {
                return halt.map_or(Ok(()), Err);
            };
            let output = match (outcome, call.element) {
                (Ok(output), None) => output,
                (Ok(output), Some(at)) => {
                    match ready.finish_element(call.task, at, output.into()) {
                        None => continue,
                        list => list,
                    }
                }
                (Err(reason), _) => {
                    ready.set_aside(call);
                    halt = halt.filter(|it| !matches!(it, Halt::Waiting)).or(Some(reason));
                    continue;
                }
            };
            output.map_or(Ok(()), |output| tasks.keep(call.task, output, false))?;
            ready.finish(call.task);
        }
    }

    /// Nothing for a leaf that is skipped.
    async fn run_leaf(
        &self,
        tasks: &Rc<Evaluation>,
        call: CallId,
        inner: &Inner,
    ) -> Result<Option<Value>, Halt> {
        match if call.element.is_some() { Reuse::No } else { tasks.reuse(call.task)? } {
            Reuse::Skip => return Ok(None),
            Reuse::Output(output) => return Ok(Some(output)),
            Reuse::No => {}
        }
        let (id, node) = tasks.describe(call.task)?;
        let name = call.name(&id);
        if let Some(conversation) = tasks.compose(call, inner.under(&name)) {
            let value = conversation.await?;
            self.spend(Some(Spending::read(&value)));
            return Ok(tasks.check(call, &value).map(|()| Some(value))?);
        }
        let binding = Some((tasks.graph, call.task));
        let output = inner.call(&name, InnerCall { tasks: tasks.clone(), call, binding }).await?;
        self.spend(Spending::of_result(&node, &output));
        Ok(Some(output))
    }
}

fn ready_calls(tasks: &Evaluation) -> ReadyCalls {
    ReadyCalls::new(Schedule::new(Topology::decode(&tasks.program().topology), u64::MAX))
}

fn failed(code: &str, error: &Error) -> Value {
    let message = error.describe().map(|it| it.message).unwrap_or_default();
    object! { "status" => "failed", "error" => object! { "code" => code, "message" => message } }
}
