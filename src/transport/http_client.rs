//! The calling end of the HTTP transport.

use super::wire::{PROTOCOL_HEADER, PROTOCOL_VERSION, Terms, is_name, is_result_of, serialize};
use super::{Failure, timeout_ms};
use crate::error::{Error, Result, ensure};
use crate::text::{http_header, http_url};
use crate::value::{Signal, Value};

/// Checks the options of `createHttpTransport`, and gives what each call needs of them.
pub fn settings(options: &Value) -> Result<Value> {
    let Terms { authorization, max_body_bytes } = Terms::read(options)?;
    let [id, timeout, url] = options.fields(["id", "timeoutMs", "url"])?;
    let timeout = timeout_ms(&timeout).filter(|_| is_name(&id)).ok_or_else(|| {
        Error::new("HTTP transport requires an ID and timeoutMs in 1..2147483647")
    })?;
    let url = http_url::parse(&url.to_js_string()?)?;
    ensure(http_url::is_anonymous(&url), "Invalid Worker URL")?;
    let unsendable = "The Worker transport token has characters that an HTTP header cannot carry";
    ensure(http_header::can_carry(&authorization), unsendable)?;
    Ok(object! {
        "url" => url.as_str(),
        "authorization" => authorization,
        "maxBodyBytes" => max_body_bytes,
        "timeoutMs" => timeout,
    })
}

/// One call. The host's `exchange` has started its clock, and follows `caller`.
pub struct Call {
    pub envelope: Value,
    pub caller: Signal,
    pub exchange: Value,
    pub bodies: Value,
}

impl Call {
    pub async fn invoke(&self, settings: &Value) -> Result<Value> {
        let [url, authorization, limit] =
            settings.fields(["url", "authorization", "maxBodyBytes"])?;
        let headers = object! {
            "authorization" => authorization,
            "content-type" => "application/json",
            PROTOCOL_HEADER => PROTOCOL_VERSION,
        };
        let request = [url, headers, self.request_body(&limit)?];
        let response = self.exchange.call_method_async("post", &request).await;
        let body = self.response_body(&response.map_err(|cause| self.lost(cause))?)?;

        let read =
            self.exchange.call_method("reader", &[body]).map_err(|cause| self.lost(cause))?;
        let text = self.bodies.call_method_async("collect", &[read, limit]).await;
        let text = text.map_err(|cause| self.lost(cause))?;
        self.require(text.is_defined(), "Worker response is too large")?;
        let result = self.bodies.call_method("parse", &[text]).map_err(|cause| {
            invalid_response("Invalid Worker JSON").caused_by(cause).of(&self.envelope)
        })?;
        self.require(is_result_of(&result, &self.envelope)?, "Invalid Worker result")?;
        Ok(result)
    }

    fn request_body(&self, limit: &Value) -> Result<Value> {
        let invalid = |message| Failure::not_sent("INVALID_REQUEST", message);
        let failure = match serialize(&self.bodies, &self.envelope, limit) {
            Ok(Some(text)) => return Ok(text),
            Ok(None) => invalid("Worker request is too large"),
            Err(cause) => invalid("Invalid Worker request").caused_by(cause),
        };
        Err(failure.of(&self.envelope))
    }

    fn response_body(&self, response: &Value) -> Result<Value> {
        let [ok, status, headers, body] = response.fields(["ok", "status", "headers", "body"])?;
        if !ok.is_truthy() {
            let message = format!("Worker request failed (HTTP {})", status.to_js_string()?);
            return Err(Failure::outcome_unknown("REMOTE_ERROR", &message).of(&self.envelope));
        }
        let version = headers.call_method("get", &[PROTOCOL_HEADER.into()])?;
        let is_ours = version == PROTOCOL_VERSION.into() && body.is_truthy();
        self.require(is_ours, "Invalid Worker protocol response")?;
        Ok(body)
    }

    fn require(&self, condition: bool, problem: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(invalid_response(problem).of(&self.envelope)) }
    }

    /// Says why sending or reading failed. A caller's abort is never wrapped.
    fn lost(&self, cause: Error) -> Error {
        if let Err(reason) = self.caller.check() {
            return reason;
        }
        let failure = match self.exchange.call_method("check", &[]) {
            Ok(_) => Failure::outcome_unknown("COMMUNICATION_ERROR", "HTTP communication failed"),
            Err(_) => Failure::outcome_unknown("TIMEOUT", "HTTP invocation timed out"),
        };
        failure.caused_by(cause).of(&self.envelope)
    }
}

fn invalid_response(problem: &str) -> Failure {
    Failure::outcome_unknown("INVALID_RESPONSE", problem)
}
