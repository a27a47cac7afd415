//! The built-in model providers: each vendor's wire protocol, with no I/O.
//!
//! A SAMPLE input becomes a request for the host's `fetch`, and what comes back, whole or as a
//! stream, becomes a SAMPLE output. Content and schemas stay handles on the way out.

mod anthropic;
mod completion;
mod gemini;
pub mod headers;
mod openai;
mod request;
pub mod retry;
mod sse;
mod stream;

use completion::Completion;
use request::Request;
use retry::Retry;
use stream::Assembler;
pub use stream::{Cutter, Decoder, Delta, Frame, MAX_REPLY_BYTES};
use url::Url;

use super::check::{Check, INPUT, REPLY, TIMEOUT_RANGE, infer_error, optional};
use super::input::SampleInput;
use crate::error::{Error, Result};
use crate::text::http_url;
use crate::value::{Object, Text, Value};

const DEFAULT_TIMEOUT_MS: i64 = 30_000;

/// One vendor's wire format.
trait Protocol {
    /// What follows the base URL.
    fn path(&self, request: &Request) -> String;
    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>);
    /// Lays the request over `body`, which holds the host's provider options.
    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()>;
    fn read_reply(&self, reply: &Value) -> Result<Completion>;
    /// The `Usage` in a reply, whatever else is wrong with it.
    fn usage(&self, reply: &Value) -> Result<Option<Value>>;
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
    let keys = ["baseUrl", "kind", "timeoutMs", "idleTimeoutMs", "retry", "concurrency", "headers"];
    let [base, kind, timeout, idle_timeout, retry, concurrency, headers] =
        INPUT.fields(options, "options", keys)?;
    let base = base_url(&base.to_js_string()?)?;
    protocol(&kind)?;
    optional(&retry, Retry::read)?;
    headers::extra("headers", &headers)?;
    let timeout = timeout.present().map(|it| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE));
    Ok(object! {
        "kind" => kind,
        "baseUrl" => http_url::prefix(&base),
        "origin" => base.origin().ascii_serialization(),
        "timeoutMs" => timeout.unwrap_or(Ok(DEFAULT_TIMEOUT_MS))?,
        "idleTimeoutMs" =>
            optional(&idle_timeout, |it| INPUT.integer(it, "idleTimeoutMs", TIMEOUT_RANGE))?,
        "retry" => optional(&retry, |it| it.spread(&Value::Undefined))?,
        "concurrency" => optional(&concurrency, |it| INPUT.integer(it, "concurrency", 1..))?,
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
    let [sandbox, api_key, defaults, max_tokens_field, extra_headers] =
        options.fields(["sandbox", "apiKey", "providerOptions", "maxTokensField", "headers"])?;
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
        "headers" => headers::all(protocol, &api_key, &extra_headers)?,
        "body" => body,
    })
}

/// The SAMPLE output for a parsed, non-streaming reply.
pub fn read_reply(kind: &Value, reply: &Value) -> Result<Value> {
    let protocol = protocol(kind)?;
    completion::output(protocol.read_reply(reply), protocol.usage(reply))
}

pub fn decoder(kind: &Value) -> Result<Decoder> {
    Ok(Decoder::new(protocol(kind)?.assembler()))
}

/// The error for a fault that the host met while sending or reading. None quotes the body.
pub fn failure(fault: &str, status: &Value) -> Error {
    match fault {
        "status" => {
            let text = status.to_js_string().unwrap_or_default();
            infer_error("PROVIDER_HTTP_ERROR", format!("Model provider returned HTTP {text}"))
                .with_detail(object! { "status" => status })
        }
        "idle" => {
            infer_error("PROVIDER_IDLE_TIMEOUT", "Provider stream made no generation progress")
        }
        "noBody" => REPLY.error("Provider returned no stream"),
        _ => REPLY.error("Provider returned invalid JSON"),
    }
}
