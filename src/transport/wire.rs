//! What both ends of the HTTP transport agree on. Unknown fields are tolerated at every level.

use crate::error::{Error, Result};
use crate::runtime::worker::is_routable_node;
use crate::value::Value;

pub const PROTOCOL_HEADER: &str = "x-ditto-protocol";
pub const PROTOCOL_VERSION: &str = "1";
const DEFAULT_MAX_BODY_BYTES: u64 = 1 << 20;

/// The options that client and server share.
pub struct Terms {
    /// The whole value of the `authorization` header.
    pub authorization: String,
    pub max_body_bytes: u64,
}

impl Terms {
    pub fn read(options: &Value) -> Result<Self> {
        let [token, limit] = options.fields(["token", "maxBodyBytes"])?;
        let token = token.as_nonblank();
        let token = token.ok_or_else(|| Error::new("A Worker transport token is required"))?;
        let limit = limit.present().map_or(Some(DEFAULT_MAX_BODY_BYTES), Value::as_positive);
        let limit = limit.ok_or_else(|| Error::new("maxBodyBytes must be a positive integer"))?;
        Ok(Self { authorization: format!("Bearer {token}"), max_body_bytes: limit })
    }
}

/// The JSON text of `value`, unless it is longer than `limit` bytes. `host` is the `bodies` object
/// of `js/runtime/transports/bodies.ts`, which leaves large texts where they are.
pub fn serialize(host: &Value, value: &Value, limit: &Value) -> Result<Option<Value>> {
    let text = host.call_method("stringify", std::slice::from_ref(value))?;
    let length = host.call_method("byteLength", std::slice::from_ref(&text))?;
    Ok((length.as_number() <= limit.as_number()).then_some(text))
}

pub fn is_envelope(envelope: &Value) -> Result<bool> {
    let keys = ["id", "node", "target", "payload", "source", "operationId", "execution"];
    let [id, node, target, payload, source, operation_id, execution] = envelope.fields(keys)?;
    Ok(is_name(&id)
        && node.as_text().is_some_and(|node| is_routable_node(&node))
        && is_address(&target)?
        && is_payload(&payload)?
        && (source.is_undefined() || is_address(&source)?)
        && is_optional_string(&operation_id)
        && (execution.is_undefined() || is_scope(&execution)?))
}

pub fn is_result_of(result: &Value, envelope: &Value) -> Result<bool> {
    let [id, payload] = result.fields(["invocationId", "payload"])?;
    Ok(id.is(&envelope.get("id")?) && is_payload(&payload)?)
}

fn is_payload(payload: &Value) -> Result<bool> {
    let [kind, reference] = payload.fields(["kind", "reference"])?;
    match kind.as_text().as_deref() {
        Some("inline") => payload.has_own("value"),
        Some("reference") => Ok(reference.get("uri")?.is_string()),
        _ => Ok(false),
    }
}

fn is_address(address: &Value) -> Result<bool> {
    Ok(address.fields(["workerId", "workerType", "hostId", "processId"])?.iter().all(is_name))
}

fn is_scope(scope: &Value) -> Result<bool> {
    let [ids @ .., execution_id, user] =
        scope.fields(["graphId", "runId", "nodeId", "executionId", "user"])?;
    Ok(ids.iter().all(Value::is_string) && [execution_id, user].iter().all(is_optional_string))
}

pub fn is_name(value: &Value) -> bool {
    value.is_string() && value.is_truthy()
}

fn is_optional_string(value: &Value) -> bool {
    value.is_undefined() || value.is_string()
}
