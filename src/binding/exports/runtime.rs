//! The Runtime's checks, observed calls and Loops. The router is crossed too often for the
//! tape: see `binding/scheduling.rs`.

use crate::error::Result;
use crate::runtime::attempts::{ObservedCall, Route, max_attempts};
use crate::runtime::loops::Loop;
use crate::runtime::observer::Observer;
use crate::runtime::router::Strategy;
use crate::runtime::routing::Routing;
use crate::runtime::worker;
use crate::value::{Signal, Text, Value};

exports![registered_nodes, worker_concurrency, check_recovery_policy, routing, supervise, run_loop];

fn registered_nodes(id: Text, worker_type: Value, nodes: Value) -> Result<Value> {
    worker::registered_nodes(&id, &worker_type, &nodes).map(Value::from_iter)
}

fn worker_concurrency(limit: Value) -> Result<Option<u64>> {
    worker::concurrency(&limit)
}

fn check_recovery_policy(policy: Value) -> Result<()> {
    max_attempts(&policy).map(drop)
}

fn routing(option: Value) -> Result<Value> {
    let Routing { strategy, max_waiting } = Routing::read(&option)?;
    let is_least_busy = strategy == Strategy::LeastBusy;
    Ok(object! { "isLeastBusy" => is_least_busy, "maxWaiting" => max_waiting.unwrap_or(0) })
}

async fn supervise(call: Value, route: Value, observer: Observer, policy: Value) -> Result<Value> {
    let [node, input, execution, task, worker_id, signal] =
        call.fields(["node", "input", "execution", "task", "workerId", "signal"])?;
    let call = ObservedCall {
        node: node.to_js_string()?,
        input,
        execution,
        is_task: task.is_defined(),
        is_pinned: worker_id.is_defined(),
        signal: Signal(signal),
        observer,
        policy,
    };
    let (output, attempt) = call.run(&HostRoute(route)).await?;
    Ok(array![output, attempt])
}

async fn run_loop(
    definition: Value,
    input: Value,
    options: Value,
    configured_budget: Value,
    observer: Observer,
    run_graph: Value,
) -> Result<Value> {
    Loop { definition, options, configured_budget, observer, run_graph }.run(input).await
}

/// The `Route` of `js/runtime/dispatch.ts`.
struct HostRoute(Value);

impl Route for HostRoute {
    fn worker(&self) -> Result<(Value, bool)> {
        let [id, is_remote] = self.0.fields(["workerId", "isRemote"])?;
        Ok((id, is_remote.is_truthy()))
    }

    async fn attempt(&self, operation_id: &Text, attempt_id: &Text) -> Result<Value> {
        let invocation = object! { "operationId" => operation_id, "attemptId" => attempt_id };
        self.0.call_method_async("attempt", &[invocation]).await
    }

    fn move_on(&self) -> Result<bool> {
        Ok(self.0.call_method("moveOn", &[])?.is_truthy())
    }
}
