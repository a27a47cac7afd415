//! The INFER Worker: model calls, reasoning strategies and their cache.
//!
//! A call never fails: whatever goes wrong is reported in its `NodeResult`.

pub mod cache;
mod call;
pub mod check;
pub mod content;
pub mod deadline;
mod deliberate;
mod embedded_json;
pub mod failure;
pub mod input;
mod output_format;
pub mod providers;
mod reflect;
pub mod reply;
mod sample;
pub mod setup;
pub mod spending;
mod stream;
mod strict;
mod structured;
mod trajectory;
pub mod usage;

use std::rc::Rc;

pub use call::{Call, Subscribers};
use check::{INPUT, TIMEOUT_RANGE, infer_error};
use failure::Failure;

use crate::error::{Error, Result};
use crate::value::Value;

pub const SAMPLE: &str = "INFER.REASONING.SAMPLE";
const TRAJECTORY: &str = "INFER.REASONING.TRAJECTORY";

/// Runs one Node to its `NodeResult`. `timeout` is this call's own, if it has one.
pub async fn execute(call: Rc<Call>, input: Value, timeout: Value) -> Value {
    let (output, failure) = match run(&call, &input, &timeout).await {
        Ok(Ended::Well(output)) => return call.result("success", Value::Undefined, Some(output)),
        Ok(Ended::Midway(output, failure)) => (Some(output), failure),
        Err(error) => (None, call.failure(&error)),
    };
    call.result(failure.status(), call.error(&failure), output)
}

/// How a Node that has an output ended.
enum Ended {
    Well(Value),
    Midway(Value, Failure),
}

async fn run(call: &Rc<Call>, input: &Value, timeout: &Value) -> Result<Ended> {
    let node = call.node.to_js_string()?;
    let timeout = timeout.present().unwrap_or(&call.setup.timeout);
    let mut timeout = INPUT.integer(timeout, "timeoutMs", TIMEOUT_RANGE)?;
    if node == TRAJECTORY {
        timeout = timeout.min(trajectory::timeout(call, input)?.unwrap_or(timeout));
    }
    call.deadline.start(timeout, "INFER deadline exceeded")?;
    Ok(Ended::Well(match node.as_str() {
        SAMPLE => sample::run(call, input).await?,
        TRAJECTORY => return Box::pin(trajectory::run(call, input)).await,
        "INFER.REASONING.REFLECT" => Box::pin(reflect::run(call, input)).await?,
        "INFER.REASONING.DELIBERATE" => Box::pin(deliberate::run(call, input)).await?,
        "INFER.CACHE.LOOKUP" => cache::lookup(call, input)?.await?,
        "INFER.CACHE.WRITE" => cache::write(call, input)?.await?,
        "INFER.CACHE.INVALIDATE" => cache::invalidate(call, input)?.await?,
        _ => return Err(unknown_node(&node)),
    }))
}

fn unknown_node(node: &str) -> Error {
    infer_error("UNKNOWN_NODE", format!("Unknown INFER node: {node}"))
}
