//! The key by which a service can tell a repeated call from a new one.
//!
//! Services have stored these keys, so how one is derived must never change.

use crate::checkpoint::Json;
use crate::error::{Result, ensure};
use crate::value::{Text, Value};

/// `execution` is the handler's `ExecutionScope`. `label` tells apart several effects of one task.
pub fn key(execution: &Value, label: Value) -> Result<Text> {
    ensure(execution.is_truthy(), "Only a call made by a Graph has an idempotency key")?;
    let [run_id, graph_id, node_id] = execution.fields(["runId", "graphId", "nodeId"])?;
    Ok(Json::capture(&[run_id, graph_id, node_id, label].into_iter().collect())?.digest())
}
