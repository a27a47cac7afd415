//! With `reportMistakes`, what a model can learn from is a `failed` result and no rejection.
//!
//! Only a call whose outcome is known may be reported as failed: a model that is told so tries
//! again, and the effect could happen twice.

use super::check::must;
use super::safe_error::SafeError;
use crate::error::{Error, Result};
use crate::runtime::graph::APPROVAL_REQUIRED;
use crate::value::{Signal, Value};

/// How many errors deep a timeout is looked for.
const MAX_CAUSES: usize = 8;

pub fn is_reported(flag: &Value) -> Result<bool> {
    let given = flag.defined().map_or(Some(false), Value::as_bool);
    given.ok_or_else(|| must("reportMistakes", "be true or false"))
}

#[derive(Clone, Copy)]
pub enum Mistake {
    UnknownTool,
    Arguments,
    Thrown,
    Outcome,
    ServerError,
}

impl Mistake {
    /// The `ExternalResult` that tells of `error`. `anchor` is any object of the host's.
    pub fn result(
        self,
        error: &Error,
        call_id: &Value,
        source: &Value,
        anchor: &Value,
    ) -> Result<Value> {
        let (code, lead) = match self {
            Self::UnknownTool => ("UNKNOWN_TOOL", ""),
            Self::Arguments => ("INVALID_ARGUMENTS", ""),
            Self::Thrown => ("TOOL_ERROR", ""),
            Self::Outcome => ("INVALID_OUTCOME", "The tool ran, but its result cannot be used: "),
            Self::ServerError => ("MCP_ERROR", ""),
        };
        let message = Some(error.message()).filter(|it| !it.is_blank());
        let message = format!("{lead}{}", message.as_deref().unwrap_or("The tool failed"));
        let error = object! { "code" => code, "message" => message };
        Ok(object! {
            "callId" => call_id,
            "source" => source,
            "status" => "failed",
            "error" => SafeError::read_redacted(&anchor.adopt(error)?)?,
        })
    }
}

/// Whether a tool that threw `error` may be said to have failed.
pub fn is_known_failure(error: &Error, signal: &Signal, is_idempotent: bool) -> bool {
    let is_for_the_run = error.describe().is_some_and(|it| {
        it.class == "TransportError" || it.code.as_deref() == Some(APPROVAL_REQUIRED)
    });
    signal.check().is_ok() && !is_for_the_run && (is_idempotent || !was_cut_off(error))
}

/// Libraries wrap a timeout in errors of their own.
fn was_cut_off(error: &Error) -> bool {
    let Error::Thrown(thrown) = error else { return false };
    let causes = std::iter::successors(Some(thrown.clone()), |it| {
        it.get("cause").ok().filter(Value::is_object)
    });
    causes.take(MAX_CAUSES).filter_map(|it| it.fields(["name", "code"]).ok()).any(|fields| {
        let [name, code] = fields.map(|it| it.as_text().unwrap_or_default());
        name.ends_with("TimeoutError")
            || matches!(&*name, "AbortError" | "TransportError")
            || code == "ETIMEDOUT"
    })
}

/// Whether an MCP request that threw `error` may be said to have failed. The official clients throw
/// the server's own error reply with its JSON-RPC code, and version 1 also its own timeouts so.
pub fn is_known_mcp_failure(error: &Error, signal: &Signal, is_idempotent: bool) -> bool {
    const CONNECTION_CLOSED: i64 = -32000;
    const REQUEST_TIMEOUT: i64 = -32001;
    let Error::Thrown(thrown) = error else { return false };
    let Ok([name, code]) = thrown.fields(["name", "code"]) else { return false };
    let name = name.as_text().unwrap_or_default();
    signal.check().is_ok()
        && match code.as_integer() {
            Some(REQUEST_TIMEOUT) => is_idempotent,
            Some(CONNECTION_CLOSED) => !error.message().ends_with("Connection closed"),
            Some(-32768..=-32002) => true,
            Some(_) if matches!(&*name, "McpError" | "ProtocolError") => true,
            _ => is_idempotent && (name == "TimeoutError" || code == "REQUEST_TIMEOUT".into()),
        }
}
