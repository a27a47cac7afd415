//! What may be done about a call that did not finish. Checkpoints, the run store and Temporal all
//! go by these rules.

use crate::checkpoint::Json;
use crate::error::{Error, Result, ensure};
use crate::value::Value;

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
    /// Reads the answer to a call that waits for approval. A refusal is an error.
    pub fn of_approval(id: &str, answer: &Value) -> Result<Self> {
        match answer {
            Value::Bool(true) => Ok(Self::Approve),
            Value::Bool(false) => {
                Err(Error::coded("Error", "NODE_REFUSED", format!("Node was refused: {id}")))
            }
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

/// Asks a run's `beforeNode` about a `PendingNodeCall`.
pub async fn is_held_back(options: &Value, pending: &Value) -> Result<bool> {
    let decision = options.call_method_async("beforeNode", &[pending.copied()?]).await?;
    Ok(decision.get("suspend")?.is_truthy())
}
