//! The Runtime's checks, observed calls and Loops. The router and the schedule are crossed too
//! often for the tape: see `binding/machines.rs`.

use crate::error::Result;
use crate::runtime::attempts::{Call, Route, max_attempts};
use crate::runtime::loops::Loop;
use crate::runtime::observer::Observer;
use crate::runtime::router::Strategy;
use crate::runtime::routing::Routing;
use crate::runtime::{schedule, worker};
use crate::value::{Function, Signal, Text, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "registeredNodes" => Function::new(|[id, worker_type, nodes]| {
            Ok(Value::from_iter(worker::registered_nodes(
                &id.to_js_string()?,
                &worker_type,
                &nodes,
            )?))
        }),
        "workerConcurrency" => Function::new(|[limit]| worker::concurrency(&limit)),
        "graphConcurrency" => Function::new(|[own, other]| schedule::concurrency(&own, &other)),
        "checkRecoveryPolicy" => Function::new(|[policy]| max_attempts(&policy)),
        "routing" => Function::new(|[option]| {
            let Routing { strategy, max_waiting } = Routing::read(&option)?;
            Ok(
                object! { "isLeastBusy" => strategy == Strategy::LeastBusy, "maxWaiting" => max_waiting.unwrap_or(0) },
            )
        }),
        "supervise" => Function::task(supervise),
        "loop" => Function::task(run_loop),
        _ => return None,
    })
}

async fn supervise([call, route, observer, policy]: [Value; 4]) -> Result<Value> {
    let [node, input, execution, task, worker_id, signal] =
        call.fields(["node", "input", "execution", "task", "workerId", "signal"])?;
    let call = Call {
        node: node.to_js_string()?,
        input,
        execution,
        is_task: task.is_defined(),
        is_pinned: worker_id.is_defined(),
        signal: Signal(signal),
        observer: Observer(observer),
        policy,
    };
    let (output, attempt) = call.run(&HostRoute(route)).await?;
    Ok(array![output, attempt])
}

async fn run_loop(arguments: [Value; 6]) -> Result<Value> {
    let [definition, input, options, configured_budget, observer, run_graph] = arguments;
    let observer = Observer(observer);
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
