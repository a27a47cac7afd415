//! Carrying one Node call to a Worker in another process, over HTTP or IPC.
//!
//! Either end may be the JS package, so the formats are fixed. Payloads stay with the host: only
//! the envelope around them is read.

pub mod http_client;
pub mod http_server;
pub mod ipc;
mod wire;

use crate::error::{Error, Raised};
use crate::value::{MAX_TIMEOUT_MS, Text, Value};

const DEFAULT_TIMEOUT_MS: i64 = 30_000;

/// All that a caller is told when `receive` fails. The reason stays on the Worker's side.
const INVOCATION_FAILED: &str = "Worker invocation failed";

/// The `timeoutMs` option, if a timer can wait that long.
fn timeout_ms(option: &Value) -> Option<u64> {
    option.limit_or(DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS).map(i64::unsigned_abs)
}

/// A `TransportError` in the making. Its code and status decide whether a call may fail over.
struct Failure {
    code: &'static str,
    status: &'static str,
    message: Text,
    cause: Option<Value>,
}

impl Failure {
    /// The call had no remote effect.
    fn not_sent(code: &'static str, message: &str) -> Self {
        Self { code, status: "not_sent", message: message.into(), cause: None }
    }

    /// The Worker may have run.
    fn outcome_unknown(code: &'static str, message: &str) -> Self {
        Self { status: "outcome_unknown", ..Self::not_sent(code, message) }
    }

    fn caused_by(self, error: Error) -> Self {
        Self { cause: Some(thrown(error)), ..self }
    }

    fn of(self, envelope: &Value) -> Error {
        let options = self.cause.map(|cause| object! { "cause" => cause });
        let detail = array![self.status, envelope, options];
        let (code, message) = (Some(self.code.into()), self.message);
        Raised { class: "TransportError", message, code, detail }.into()
    }
}

/// What a failed call of the host threw.
fn thrown(error: Error) -> Value {
    match error {
        Error::Thrown(value) => value,
        Error::Raised(raised) => raised.message.clone().into(),
    }
}

/// Tells a server's `onError`, if it has one, why a call failed. What that does changes nothing.
fn report(on_error: &Value, error: Error, envelope: &Value) {
    if on_error.is_function() {
        drop(on_error.call_async(&[thrown(error), envelope.clone()]));
    }
}
