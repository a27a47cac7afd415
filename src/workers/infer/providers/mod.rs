//! The built-in model providers: each vendor's wire protocol, with no I/O.
//!
//! A SAMPLE input becomes a request for the host's `fetch`, and what comes back, whole or as a
//! stream, becomes a SAMPLE output. Content and schemas stay handles on the way out.

mod anthropic;
mod completion;
mod gemini;
mod openai;
mod request;
mod sse;
mod stream;

use completion::Completion;
use request::Request;
use stream::Assembler;
pub use stream::Decoder;
use url::Url;

use super::check::{Check, INPUT, REPLY, TIMEOUT_RANGE, infer_error, optional};
use super::input::SampleInput;
use crate::error::{Error, Result};
use crate::value::{Object, Text, Value};
use crate::{http_header, http_url};

const DEFAULT_TIMEOUT_MS: i64 = 30_000;

/// One vendor's wire format.
trait Protocol {
    /// What follows the base URL.
    fn path(&self, request: &Request) -> String;
    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>);
    /// Lays the request over `body`, which holds the host's provider options.
    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()>;
    fn read_reply(&self, reply: &Value) -> Result<Completion>;
    fn assembler(&self) -> Box<dyn Assembler>;
}

fn protocol(kind: &Value) -> Result<&'static dyn Protocol> {
    match kind.as_text().as_deref() {
        Some(openai::KIND) => Ok(&openai::OpenAi),
        Some(anthropic::KIND) => Ok(&anthropic::Anthropic),
        Some(gemini::KIND) => Ok(&gemini::Gemini),
        _ => Err(INPUT.error("Unsupported provider kind")),
    }
}

/// Checks the options of `createHttpProvider`, and gives the settings that are fixed from then on.
pub fn settings(options: &Value) -> Result<Value> {
    let keys = ["baseUrl", "kind", "timeoutMs", "idleTimeoutMs"];
    let [base, kind, timeout, idle_timeout] = INPUT.fields(options, "options", keys)?;
    let base = base_url(&base.to_js_string()?)?;
    protocol(&kind)?;
    let timeout = timeout.present().map(|it| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE));
    Ok(object! {
        "kind" => kind,
        "baseUrl" => http_url::prefix(&base),
        "origin" => base.origin().ascii_serialization(),
        "timeoutMs" => timeout.unwrap_or(Ok(DEFAULT_TIMEOUT_MS))?,
        "idleTimeoutMs" =>
            optional(&idle_timeout, |it| INPUT.integer(it, "idleTimeoutMs", TIMEOUT_RANGE))?,
    })
}

fn base_url(written: &Text) -> Result<Url> {
    let url = http_url::parse(written)?;
    INPUT.ensure(http_url::is_base(&url), "Invalid provider URL")?;
    Ok(url)
}

/// Checks `input` and asks the Sandbox, then gives the request's `url`, `headers` and `body`.
pub fn prepare(settings: &Value, options: &Value, input: &Value, streams: bool) -> Result<Value> {
    // Callers match the code that the JS package gives bad input in a stream.
    build_request(settings, options, input, streams).map_err(|error| {
        match error.code_and_message("InferError") {
            Some((code, message)) if streams && code == INPUT.0 => REPLY.error(message),
            _ => error,
        }
    })
}

fn build_request(settings: &Value, options: &Value, input: &Value, streams: bool) -> Result<Value> {
    let [kind, base, origin] = settings.fields(["kind", "baseUrl", "origin"])?;
    let (protocol, base) = (protocol(&kind)?, base.to_js_string()?);
    let input = SampleInput::read(input)?;
    if let Some(endpoint) = &input.common.model.endpoint {
        let message = "model.endpoint must match the configured provider URL";
        Check("ENDPOINT_MISMATCH")
            .ensure(base == http_url::prefix(&base_url(endpoint)?), message)?;
    }
    let [sandbox, api_key, defaults, max_tokens_field] =
        options.fields(["sandbox", "apiKey", "providerOptions", "maxTokensField"])?;
    INPUT.object(&sandbox, "sandbox")?;
    sandbox.call_method("assert", &["network".into(), origin])?;

    let mut body = Object::default();
    for layer in [&defaults, &input.common.model.provider_options] {
        body.extend(layer.entries()?.iter().flat_map(|fields| fields.iter().cloned()));
    }
    let request = Request { input, streams, max_tokens_field };
    protocol.fill_body(&mut body, &request)?;
    Ok(object! {
        "url" => format!("{base}{}", protocol.path(&request)),
        "headers" => headers(protocol, &api_key)?,
        "body" => body,
    })
}

fn headers(protocol: &dyn Protocol, api_key: &Value) -> Result<Object> {
    let mut headers = Object::from_iter([("content-type", "application/json")]);
    let api_key = api_key.is_truthy().then(|| api_key.to_js_string()).transpose()?;
    protocol.add_headers(&mut headers, api_key);
    let can_be_sent =
        headers.values().flat_map(Value::as_text).all(|it| http_header::can_carry(&it));
    INPUT.ensure(can_be_sent, "apiKey has characters that an HTTP header cannot carry")?;
    Ok(headers)
}

/// The SAMPLE output for a parsed, non-streaming reply.
pub fn read_reply(kind: &Value, reply: &Value) -> Result<Value> {
    protocol(kind)?.read_reply(reply)?.into_output()
}

pub fn decoder(kind: &Value) -> Result<Decoder> {
    Ok(Decoder::new(protocol(kind)?.assembler()))
}

/// The error for a fault that the host met while sending or reading. None quotes the body.
pub fn failure(fault: &str, status: &Text) -> Error {
    match fault {
        "status" => {
            infer_error("PROVIDER_HTTP_ERROR", format!("Model provider returned HTTP {status}"))
        }
        "idle" => {
            infer_error("PROVIDER_IDLE_TIMEOUT", "Provider stream made no generation progress")
        }
        "noBody" => REPLY.error("Provider returned no stream"),
        _ => REPLY.error("Provider returned invalid JSON"),
    }
}
