//! The host's side of a run: the `GraphDispatch` of `js/runtime/graph-dispatch.ts`, and the
//! `AgentDispatch` of `js/runtime/agent/run.ts`.

use crate::agent::run::AgentDispatch;
use crate::error::{Error, Result};
use crate::runtime::graph::composite::InnerCall;
use crate::runtime::graph::{Attempt, CallId, Dispatch, GraphEnd, Report};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};

/// The flags spare the crossings that nobody would hear of.
pub struct HostDispatch {
    pub host: Value,
    /// The run is streamed.
    pub is_watched: bool,
    /// The Runtime has `onExecutionEvent`.
    pub is_observed: bool,
    /// The Runtime has `telemetry`.
    pub is_traced: bool,
}

impl HostDispatch {
    fn about(&self, method: &str, CallId { task, element }: CallId, rest: Value) -> Result<Value> {
        self.host.call_method(method, &[task.into(), element.into(), rest])
    }
}

impl Dispatch for HostDispatch {
    async fn call(&self, attempt: Attempt) -> Result<Value, Box<Report>> {
        let Attempt { call, input, approval, timeout_ms, grace_ms } = attempt;
        let approval = approval.map(|it| it as u32);
        let arguments: [Value; 6] = [
            call.task.into(),
            input,
            approval.into(),
            call.element.into(),
            grace_ms.into(),
            timeout_ms.into(),
        ];
        let count = arguments.iter().rposition(Value::is_defined).unwrap_or_default() + 1;
        let outcome = self.host.call_method_async("call", &arguments[..count]);
        outcome.await.map_err(|failure| read_report(failure).unwrap_or_else(Report::unsent).into())
    }

    fn introduce(&self, task: TaskId, name: Text, node: Text, call: &InnerCall) -> Result<()> {
        let (graph, leaf) = call.binding.unzip();
        let arguments = [task.into(), name.into(), node.into(), graph.into(), leaf.into()];
        self.host.call_method("introduce", &arguments).map(drop)
    }

    async fn pause(&self, milliseconds: f64) {
        let _ended_early = self.host.call_method_async("pause", &[milliseconds.into()]).await;
    }

    fn end_pauses(&self) {
        let _out_of_stack = self.host.call_method("endPauses", &[]);
    }

    fn is_watched(&self) -> bool {
        self.is_watched
    }

    fn tell(&self, call: CallId, event: Value) -> Result<Value> {
        self.about("tell", call, event)
    }

    fn commit(&self, call: CallId) -> Result<()> {
        if self.is_observed { self.about("commit", call, ().into()).map(drop) } else { Ok(()) }
    }

    fn blame(&self, call: CallId, error: Error, output: Option<&Value>) -> Error {
        let error = error.built_by(&self.host);
        if let Error::Thrown(thrown) = &error {
            let failure = match output {
                Some(output) => object! { "error" => thrown, "output" => output },
                None => object! { "error" => thrown },
            };
            let _first_error_counts = self.about("blame", call, failure);
        }
        error
    }

    fn hold(&self, value: Value) -> Result<Value> {
        self.host.adopt(value)
    }
}

/// The host fails a call with its `NodeAttempt`, and with anything else only if it cannot run.
fn read_report(failure: Error) -> Result<Report> {
    let Error::Thrown(attempt) = &failure else { return Err(failure) };
    let [error, late_output, permit, flags @ ..] =
        attempt.fields(["error", "lateOutput", "permit", "hasTimedOut", "isRunning"])?;
    let [receivers, marks @ ..] =
        permit.fields(["receivers", "isRemote", "hasBegun", "wasRefused", "needsApproval"])?;
    let receivers = receivers.as_integer().ok_or(failure)? as u64;
    let [has_timed_out, is_running] = flags.map(|it| it.is_truthy());
    let [is_remote, has_begun, was_refused, needs_approval] = marks.map(|it| it.is_truthy());
    Ok(Report {
        error: Error::Thrown(error),
        late_output: late_output.defined().cloned(),
        receivers,
        is_remote,
        was_refused: was_refused && !has_begun,
        needs_approval: needs_approval && !has_begun,
        has_timed_out,
        is_running,
    })
}

impl AgentDispatch for HostDispatch {
    fn begin_graph(
        &self,
        graph: usize,
        [run_id, execution_id]: &[Value; 2],
        user: &Text,
    ) -> Result<()> {
        let user = (!user.is_empty()).then_some(user);
        let arguments = [graph.into(), run_id.clone(), execution_id.clone(), user.into()];
        self.host.call_method("beginGraph", &arguments).map(drop)
    }

    fn end_graph(&self, outcome: Result<GraphEnd>) -> Result<GraphEnd> {
        if !self.is_traced {
            return outcome;
        }
        let outcome = outcome.map_err(|error| error.built_by(&self.host));
        let ending = match &outcome {
            Err(Error::Thrown(error)) => [true.into(), error.clone()],
            _ => [outcome.is_err().into(), Value::Undefined],
        };
        self.host.call_method("endGraph", &ending).and(outcome)
    }

    async fn on_boundary(&self, boundary: Value) -> Result<Value> {
        self.host.call_method_async("onBoundary", &[boundary]).await
    }
}
