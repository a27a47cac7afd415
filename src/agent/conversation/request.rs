//! One call that a conversation makes, and what it will take as an answer.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::runtime::backoff::Backoff;
use crate::runtime::graph::composite::InnerCall;
use crate::runtime::graph::{Approval, CallId, Objection, Policy, Retry, Tasks};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value};
use crate::workers::node_result::result_in;

/// For each call that is safe to repeat, unless the node has a `retry`.
pub const RETRY: Retry =
    Retry { max_attempts: 3, backoff: Backoff { initial_ms: 1000.0, max_ms: 30_000.0 } };
/// A vendor that asks for a longer wait is not waited for.
const MAX_RETRY_AFTER_MS: f64 = 60_000.0;

const DENIED_ORIGIN: &str = "Permission denied: network:";
/// Whoever passes a `sandbox` to allow tools does not expect to lose the model by it.
const SANDBOX_ADVICE: &str = " (the sandbox's network list needs the model's origin, and the \
    option sandbox replaces the list of the environment)";

pub struct Request {
    pub node: &'static str,
    pub input: Value,
    pub kind: Kind,
    pub retry: Retry,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Of tools. One that is missing or denied will still be so in a moment.
    Listing,
    /// Reading or writing it.
    Thread,
    /// Its failure is an answer if the conversation has a way on from there.
    Model {
        has_fallback: bool,
        can_shorten: bool,
    },
    Tool {
        is_idempotent: bool,
    },
}

impl Request {
    pub fn into_call(self, binding: Option<(usize, TaskId)>) -> InnerCall {
        InnerCall { tasks: Rc::new(self), call: 0.into(), binding }
    }
}

impl Tasks for Request {
    fn describe(&self, _: TaskId) -> Result<(Text, Text)> {
        Ok((Text::default(), self.node.into()))
    }

    fn policy(&self, _: TaskId) -> Policy {
        let is_idempotent = !matches!(self.kind, Kind::Tool { is_idempotent: false });
        Policy {
            retry: Some(self.retry)
                .filter(|_| is_idempotent && !matches!(self.kind, Kind::Listing)),
            timeout_ms: self.timeout_ms,
            is_idempotent,
            has_elements: false,
            reports_timeouts: is_idempotent,
            approval: Some(Approval::for_node(self.node)),
        }
    }

    fn input(&self, _: CallId) -> Result<Value> {
        Ok(self.input.clone())
    }

    fn shown_input(&self, _: CallId) -> Result<Value> {
        Ok(self.input.clone())
    }

    fn objection(&self, _: CallId, output: &Value, is_last: bool) -> Option<Objection> {
        let failure = Failed::read(self.node, output).ok()??;
        let retry_after_ms = failure.retry_after_ms().filter(|_| !is_last);
        let is_answer = match self.kind {
            Kind::Listing | Kind::Thread => false,
            Kind::Model { has_fallback, can_shorten } => {
                retry_after_ms.is_none() && (has_fallback || (can_shorten && failure.is_too_long()))
            }
            // Nobody knows whether it took effect, so the model must not take it for a failure.
            Kind::Tool { is_idempotent } => is_idempotent || failure.status == "failed",
        };
        (!is_answer).then(|| Objection { error: failure.into_error(), retry_after_ms })
    }
}

/// A result that says that its call did not succeed.
pub struct Failed {
    node: &'static str,
    status: Text,
    error: Value,
}

impl Failed {
    pub fn read(node: &'static str, output: &Value) -> Result<Option<Self>> {
        let [status, error] = result_in(output)?.fields(["status", "error"])?;
        let status = status.as_text().filter(|status| status != "success");
        status.map(|status| Ok(Self { node, status, error: error.snapshot()? })).transpose()
    }

    pub fn is_too_long(&self) -> bool {
        self.text("category") == "context_length"
    }

    /// Present if the cause may pass.
    fn retry_after_ms(&self) -> Option<f64> {
        let number = |key| self.error.get(key).ok()?.as_finite();
        let may_pass = match (self.text("category").as_str(), self.text("code").as_str()) {
            ("rate_limit" | "unavailable" | "malformed_call", _) => true,
            ("", "PROVIDER_HTTP_ERROR") => {
                number("status").is_none_or(|it| it == 408.0 || it == 409.0 || it >= 500.0)
            }
            ("", "TIMEOUT" | "PROVIDER_IDLE_TIMEOUT" | "INVALID_MODEL_OUTPUT") => true,
            ("", "INCOMPLETE_MODEL_OUTPUT" | "MEMORY_BACKEND_ERROR") => true,
            _ => false,
        };
        let wait = number("retryAfterMs").unwrap_or_default();
        (may_pass && wait <= MAX_RETRY_AFTER_MS).then_some(wait)
    }

    pub fn into_error(self) -> Error {
        let code =
            Some(self.text("code")).filter(|it| !it.is_empty()).unwrap_or(self.status.clone());
        let message = self.text("message");
        match self.node.split('.').next() {
            Some("INFER") => {
                let advice = if message.starts_with(DENIED_ORIGIN) { SANDBOX_ADVICE } else { "" };
                let message = Text::from(format!("{message}{advice}"));
                let detail = self.error.spread(&object! { "message" => &message });
                Error::coded("InferError", code, message).with_detail(detail.unwrap_or_default())
            }
            Some("MEMORY") => Error::coded("MemoryError", code, message),
            _ => Error::coded(
                "Error",
                code,
                format!("The call ended with the status {}: {message}", self.status),
            ),
        }
    }

    fn text(&self, key: &str) -> Text {
        self.error.get(key).ok().and_then(|it| it.as_text()).unwrap_or_default()
    }
}
