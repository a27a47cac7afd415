//! Turning whatever was thrown into the code and message of a result.

use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};

const DETAILS: [&str; 5] = ["status", "category", "retryAfterMs", "vendor", "cause"];

pub struct Failure {
    pub code: Text,
    pub message: Text,
    /// What a model server said, under the keys of [`DETAILS`].
    pub details: Object,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<Text>) -> Self {
        Self { code: code.into(), message: message.into(), details: Object::default() }
    }

    /// Only an `InferError` keeps its code: a provider's `ECONNRESET` is not one of ours.
    pub fn of(error: &Error) -> Self {
        let mut details = Object::default();
        for key in DETAILS {
            details.insert_defined(key, error.field("InferError", key));
        }
        if let Some(cause) = network_fault(error) {
            details.extend([("category", "unavailable".into()), ("cause", cause)]);
        }
        let Some(error) = error.describe() else {
            return Self::new("EXECUTION_FAILED", "Execution failed");
        };
        let code = match (&error.code, error.name.as_str()) {
            (Some(code), _) if error.class == "InferError" => code,
            (_, "TimeoutError") => "TIMEOUT",
            (_, "AbortError") => "CANCELLED",
            _ => "EXECUTION_FAILED",
        };
        Self { details, ..Self::new(code, error.message) }
    }

    /// An abort is a timeout or a cancellation, whatever its reason.
    pub fn of_abort(reason: &Error) -> Self {
        match reason.describe() {
            Some(error) if error.name == "TimeoutError" => Self::new("TIMEOUT", error.message),
            Some(error) => Self::new("CANCELLED", error.message),
            None => Self::new("CANCELLED", "Execution cancelled"),
        }
    }

    /// The `status` of a `NodeResult`.
    pub fn status(&self) -> &'static str {
        self.interruption().unwrap_or("failed")
    }

    /// The `stopReason` of a trajectory or a ReAct flow.
    pub fn stop_reason(&self) -> &'static str {
        self.interruption().unwrap_or("error")
    }

    fn interruption(&self) -> Option<&'static str> {
        match self.code.as_str() {
            "TIMEOUT" => Some("timeout"),
            "CANCELLED" => Some("cancelled"),
            _ => None,
        }
    }
}

/// The code, such as `ECONNREFUSED`, behind the errors of `fetch`, whose own message says nothing.
/// The cause's message may have a URL with a key in it.
fn network_fault(error: &Error) -> Option<Text> {
    let (Error::Thrown(thrown), described) = (error, error.describe()?) else { return None };
    if described.name != "TypeError"
        || !matches!(described.message.as_str(), "fetch failed" | "terminated")
    {
        return None;
    }
    thrown.get("cause").ok()?.get("code").ok()?.as_nonempty()
}

impl From<&Failure> for Value {
    fn from(failure: &Failure) -> Self {
        let mut error = Object::from_iter([("code", &failure.code), ("message", &failure.message)]);
        error.extend(failure.details.iter().cloned());
        error.into()
    }
}

/// What a model server said, as words to follow the message of a result's `error`.
pub fn reason_in(error: &Value) -> Result<String> {
    let [vendor, cause] = error.fields(["vendor", "cause"])?;
    let [message, code, param, request] =
        vendor.fields(["message", "code", "param", "requestId"])?;
    let labelled = |(label, value): (&str, Value)| Some(format!("{label}{}", value.as_nonempty()?));
    let notes = [("", cause), ("", code), ("parameter ", param), ("request ", request)];
    let notes = notes.into_iter().filter_map(labelled).collect::<Vec<_>>().join(", ");
    let said = labelled((": ", message)).unwrap_or_default();
    Ok(if notes.is_empty() { said } else { format!("{said} ({notes})") })
}

/// The `status` of a run that may have stopped early.
pub fn progress(stop_reason: &str, has_begun: bool) -> &'static str {
    match stop_reason {
        "completed" => "completed",
        _ if has_begun => "partial",
        _ => "failed",
    }
}
