//! The INFER Worker: model calls, reasoning strategies and their cache.
//!
//! A call never fails: whatever goes wrong is reported in its `NodeResult`.

pub mod cache;
mod call;
mod call_ids;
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

use crate::config::DEFAULT_TIMEOUT_MS;
use crate::error::{Error, Result};
use crate::value::Value;

pub const SAMPLE: &str = "INFER.REASONING.SAMPLE";
const TRAJECTORY: &str = "INFER.REASONING.TRAJECTORY";
const REFLECT: &str = "INFER.REASONING.REFLECT";
const DELIBERATE: &str = "INFER.REASONING.DELIBERATE";
/// How long a patient call waits for a provider's reply or next delta. An HTTP provider notices a
/// silent server sooner, so this is for the others, and for a server that only ever pings.
const PATIENCE_MS: i64 = 900_000;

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
    let [model, patient] = input.fields(["model", "patient"])?;
    start_clock(call, &node, input, timeout, patient.is_truthy())?;
    let reasons = matches!(node.as_str(), SAMPLE | TRAJECTORY | REFLECT | DELIBERATE);
    let lacks_model = reasons && input.is_object() && model.is_undefined();
    let input = &if lacks_model { call.setup.with_model(input)? } else { input.clone() };
    Ok(Ended::Well(match node.as_str() {
        SAMPLE => sample::run(call, input).await?,
        TRAJECTORY => return Box::pin(trajectory::run(call, input)).await,
        REFLECT => Box::pin(reflect::run(call, input)).await?,
        DELIBERATE => Box::pin(deliberate::run(call, input)).await?,
        "INFER.CACHE.LOOKUP" => cache::lookup(call, input)?.await?,
        "INFER.CACHE.WRITE" => cache::write(call, input)?.await?,
        "INFER.CACHE.INVALIDATE" => cache::invalidate(call, input)?.await?,
        _ => return Err(unknown_node(&node)),
    }))
}

fn start_clock(
    call: &Call,
    node: &str,
    input: &Value,
    timeout: &Value,
    is_patient: bool,
) -> Result<()> {
    let mut timeout = match timeout.present().or(call.setup.timeout.present()) {
        Some(chosen) => INPUT.integer(chosen, "timeoutMs", TIMEOUT_RANGE)?,
        None if node == SAMPLE && is_patient => {
            let message = "The model produced nothing for 15 minutes";
            return call.deadline.start_renewable(PATIENCE_MS, message);
        }
        None => DEFAULT_TIMEOUT_MS.into(),
    };
    if node == TRAJECTORY {
        timeout = timeout.min(trajectory::timeout(call, input)?.unwrap_or(timeout));
    }
    call.deadline.start(timeout, "INFER deadline exceeded")
}

fn unknown_node(node: &str) -> Error {
    infer_error("UNKNOWN_NODE", format!("Unknown INFER node: {node}"))
}
