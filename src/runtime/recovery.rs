//! What may be done about a call that did not finish. Checkpoints, the run store and Temporal all
//! go by these rules.

use super::graph::composite::SEPARATOR;
use crate::checkpoint::Json;
use crate::error::{Error, Result, ensure};
use crate::value::{Text, Value};

/// Whether somebody must say what became of an unfinished call before the run can pass it.
pub fn is_uncertain(may_have_begun: bool, is_idempotent: bool) -> bool {
    may_have_begun && !is_idempotent
}

/// The answer to one waiting call.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Approve,
    /// It did not take effect, and may be made again.
    Retry,
    /// This stands in for its output.
    Output(Value),
}

impl Decision {
    /// Reads the answer to a `PendingNodeCall` that waits for approval. A refusal is an error, unless
    /// there is a model to be told of it.
    pub fn of_approval(pending: &Value, answer: &Value) -> Result<Self> {
        let [id, node, input] = pending.fields(["id", "node", "input"])?;
        let id = id.to_js_string()?;
        match answer {
            Value::Bool(true) => Ok(Self::Approve),
            Value::Bool(false) => match id.contains(SEPARATOR).then(|| denial(&node, &input, None))
            {
                Some(Ok(Some(denial))) => Ok(Self::Output(denial)),
                _ => Err(Error::coded("Error", "NODE_REFUSED", format!("Node was refused: {id}"))),
            },
            _ => {
                let output = answer.get("output")?;
                let problem = format!("An approval must be true, false or {{ output }}: {id}");
                ensure(output.is_defined(), &problem)?;
                Ok(Self::Output(Json::capture(&output)?.value))
            }
        }
    }

    /// Reads what became of an uncertain call.
    pub fn of_resolution(id: &str, resolution: &Value) -> Result<Self> {
        match resolution.entries()?.unwrap_or_default().iter().as_slice() {
            [(key, output)] if key == "output" && output.is_defined() => {
                Ok(Self::Output(Json::capture(output)?.value))
            }
            [(key, Value::Bool(true))] if key == "retry" => Ok(Self::Retry),
            _ => Err(Error::new(format!("Invalid operation resolution: {id}"))),
        }
    }
}

/// The output of a tool's call that was turned down. Nothing for any other Node.
pub fn denial(node: &Value, input: &Value, reason: Option<&Text>) -> Result<Option<Value>> {
    let [id, name] = input.get("call")?.fields(["id", "name"])?;
    let error =
        object! { "code" => "APPROVAL_DENIED", "message" => "The user did not approve this call" };
    // Not in the message, which is redacted and cut short.
    let said = reason.filter(|it| !it.is_blank()).map(|it| format!("The user says: {it}"));
    let result = object! {
        "callId" => id, "source" => &name, "status" => "failed", "content" =>? said, "error" => error,
    };
    Ok(match node.as_text().as_deref().filter(|_| name.is_defined()) {
        Some("INTERACTION.ACT.TOOL") => Some(result),
        Some("INTERACTION.ACT.MCP") => {
            Some(object! { "operation" => "invoke", "result" => result })
        }
        _ => None,
    })
}

/// Asks a run's `beforeNode` about a `PendingNodeCall`.
pub async fn is_held_back(options: &Value, pending: &Value) -> Result<bool> {
    let decision = options.call_method_async("beforeNode", &[pending.copied()?]).await?;
    Ok(decision.get("suspend")?.is_truthy())
}
