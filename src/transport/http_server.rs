//! The receiving end of the HTTP transport. Only a well-formed call with the right token reaches
//! the Runtime, and a refusal says nothing of the Workers.

use super::wire::{PROTOCOL_HEADER, PROTOCOL_VERSION, Terms, is_envelope, serialize};
use super::{INVOCATION_FAILED, report};
use crate::error::{Error, Result};
use crate::value::Value;
use crate::value::json::sha256_hex;

const PATH: &str = "/ditto/invoke";

/// A status, and the text that goes with it.
#[derive(PartialEq)]
struct Refusal(u32, &'static str);

const REQUEST_TOO_LARGE: Refusal = Refusal(413, "Request too large");

/// The request could not be read.
impl From<Error> for Refusal {
    fn from(_: Error) -> Self {
        Self(400, "Invalid request")
    }
}

/// Checks the options of `createWorkerHttpHandler`, and gives what each request needs of them.
pub fn settings(options: &Value) -> Result<Value> {
    let Terms { authorization, max_body_bytes } = Terms::read(options)?;
    Ok(object! {
        "authorizationDigest" => sha256_hex(&authorization),
        "maxBodyBytes" => max_body_bytes,
        "onError" => options.get("onError")?,
    })
}

/// One request, with the host's `IncomingMessage`.
pub struct IncomingRequest {
    pub runtime: Value,
    pub request: Value,
    pub bodies: Value,
}

impl IncomingRequest {
    /// The response's `status`, `headers` and `body`, and whether it `interrupts` an upload.
    pub async fn respond(&self, settings: &Value) -> Value {
        let (status, interrupts, body) = match self.run(settings).await {
            Ok(body) => (200, false, body),
            Err(refusal @ Refusal(status, text)) => {
                (status, refusal == REQUEST_TOO_LARGE, format!(r#"{{"error":"{text}"}}"#).into())
            }
        };
        let headers =
            object! { "content-type" => "application/json", PROTOCOL_HEADER => PROTOCOL_VERSION };
        object! { "status" => status, "headers" => headers, "body" => body, "interrupts" => interrupts }
    }

    async fn run(&self, settings: &Value) -> Result<Value, Refusal> {
        let [digest, limit, on_error] =
            settings.fields(["authorizationDigest", "maxBodyBytes", "onError"])?;
        self.admit(&digest, &limit)?;
        let envelope = self.read_envelope(&limit).await?;
        let result = self.runtime.call_method_async("receive", std::slice::from_ref(&envelope));
        match result.await.and_then(|result| serialize(&self.bodies, &result, &limit)) {
            Ok(body) => body.ok_or(Refusal(413, "Response too large")),
            Err(error) => {
                report(&on_error, error, &envelope);
                Err(Refusal(500, INVOCATION_FAILED))
            }
        }
    }

    /// Judges the request by its head, before any of its body is kept.
    fn admit(&self, digest: &Value, limit: &Value) -> Result<(), Refusal> {
        let [method, url, headers] = self.request.fields(["method", "url", "headers"])?;
        let [authorization, version, length] =
            headers.fields(["authorization", PROTOCOL_HEADER, "content-length"])?;
        require(method == "POST".into() && url == PATH.into(), Refusal(404, "Not found"))?;
        // How long it takes to compare two digests says nothing about the token.
        let presented = sha256_hex(&authorization.as_text().unwrap_or_default());
        require(*digest == presented.into(), Refusal(401, "Unauthorized"))?;
        require(version == PROTOCOL_VERSION.into(), Refusal(400, "Unsupported protocol"))?;
        let declared = length.as_text().and_then(|length| length.parse::<f64>().ok());
        require(declared <= limit.as_number(), REQUEST_TOO_LARGE)
    }

    async fn read_envelope(&self, limit: &Value) -> Result<Value, Refusal> {
        let operands = [self.request.clone(), limit.clone()];
        let text = self.bodies.call_method_async("receive", &operands).await?;
        require(text.is_defined(), REQUEST_TOO_LARGE)?;
        let envelope = self.bodies.call_method("parse", &[text]);
        let envelope = envelope.map_err(|_| Refusal(400, "Invalid JSON"))?;
        require(is_envelope(&envelope)?, Refusal(400, "Invalid invocation"))?;
        Ok(envelope)
    }
}

fn require(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(refusal) }
}
