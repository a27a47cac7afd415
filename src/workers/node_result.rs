//! The `NodeResult` envelope, in which a Node reports failure as data.

use crate::error::Result;
use crate::value::Value;
use crate::value::id::uuid;

pub fn success(node: Value, output: Value) -> Value {
    object! { "executionId" => uuid(), "node" => node, "status" => "success", "output" => output }
}

pub fn failure(node: Value, status: &str, code: &str, message: &str) -> Value {
    let error = object! { "code" => code, "message" => message };
    object! { "executionId" => uuid(), "node" => node, "status" => status, "error" => error }
}

/// The result within the output of a call. An MCP call's is wrapped.
pub fn result_in(output: &Value) -> Result<Value> {
    let [operation, result] = output.fields(["operation", "result"])?;
    Ok(if operation == "invoke".into() { result } else { output.clone() })
}
