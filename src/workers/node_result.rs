//! The `NodeResult` envelope, in which a Node reports failure as data.

use crate::value::Value;
use crate::value::id::uuid;

pub fn success(node: Value, output: Value) -> Value {
    object! { "executionId" => uuid(), "node" => node, "status" => "success", "output" => output }
}

pub fn failure(node: Value, status: &str, code: &str, message: &str) -> Value {
    let error = object! { "code" => code, "message" => message };
    object! { "executionId" => uuid(), "node" => node, "status" => status, "error" => error }
}
