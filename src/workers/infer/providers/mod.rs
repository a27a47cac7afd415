//! The built-in model providers: each vendor's wire protocol, with no I/O.
//!
//! A SAMPLE input becomes a request for the host's `fetch`, and what comes back, whole or as a
//! stream, becomes a SAMPLE output. Content and schemas stay handles on the way out.

pub mod ai_sdk;
mod anthropic;
mod chat;
mod complaint;
mod completion;
mod expectation;
mod gemini;
pub mod headers;
mod history;
mod openai_usage;
pub mod presets;
mod request;
mod responses;
pub mod retry;
mod schema;
pub mod settings;
mod sse;
mod stream;

use completion::{Bill, Completion};
use expectation::Expectation;
use request::Request;
use stream::Assembler;
pub use stream::{Decoder, Delta, Frame, FrameSplitter, MAX_REPLY_BYTES};

use super::check::{Check, INPUT, REPLY, infer_error};
use super::input::SampleInput;
use crate::error::{Error, Result};
use crate::text::http_url;
use crate::value::{Object, Text, Value, json};

/// One vendor's wire format.
trait Protocol {
    /// What follows the base URL.
    fn path(&self, request: &Request) -> String;
    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>) {
        headers.insert_defined("authorization", api_key.map(|key| format!("Bearer {key}")));
    }
    /// Lays the request over `body`, which holds the host's provider options.
    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()>;
    fn read_reply(&self, reply: &Value, expectation: &Expectation) -> Result<Completion>;
    /// What a reply was billed for, whatever else is wrong with it.
    fn bill(&self, reply: &Value) -> Result<Bill>;
    fn assembler(&self) -> Box<dyn Assembler>;
}

fn protocol(kind: &str) -> Result<&'static dyn Protocol> {
    match kind {
        chat::KIND => Ok(&chat::Chat),
        responses::KIND => Ok(&responses::Responses),
        anthropic::KIND => Ok(&anthropic::Anthropic),
        gemini::KIND => Ok(&gemini::Gemini),
        _ => Err(INPUT.error("Unsupported provider kind")),
    }
}

/// Checks `input` and asks the Sandbox, then gives the request's `url`, `headers` and `text`, and
/// the `expectation` with which to read what comes back.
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
    let [kind, base, origin, server, query, preset, timeout] =
        settings.fields(["kind", "baseUrl", "origin", "server", "query", "preset", "timeoutMs"])?;
    let [kind, base, server, query] =
        [kind, base, server, query].map(|it| it.as_text().unwrap_or_default());
    let protocol = protocol(&kind)?;
    let input = SampleInput::read(input)?;
    if let Some(endpoint) = &input.common.model.endpoint {
        let message = "model.endpoint must match the configured provider URL";
        Check("ENDPOINT_MISMATCH")
            .ensure(base == http_url::prefix(&settings::base_url(endpoint)?), message)?;
    }
    let [sandbox, api_key, defaults, max_tokens_field, extra_headers] =
        options.fields(["sandbox", "apiKey", "providerOptions", "maxTokensField", "headers"])?;
    INPUT.object(&sandbox, "sandbox")?;
    sandbox.call_method("assert", &["network".into(), origin])?;

    let mut body = Object::default();
    for layer in [&defaults, &input.common.model.provider_options] {
        body.extend(layer.entries()?.iter().flat_map(|fields| fields.iter().cloned()));
    }
    let preset = preset.as_text().and_then(|name| presets::find(&name));
    let (dialect, has_preset) =
        (preset.map_or(&presets::PLAIN, |it| &it.dialect), preset.is_some());
    let turns = history::read(&input.messages)?;
    let request = Request { input, turns, streams, dialect, has_preset, server, max_tokens_field };
    protocol.fill_body(&mut body, &request)?;

    // It may have been renewed since the provider was made.
    crate::text::known_secrets::remember(&api_key);
    let api_key = api_key.is_truthy().then(|| api_key.to_js_string()).transpose()?;
    let extra_headers = headers::extra("headers", &extra_headers)?;
    let secrets = headers::secrets(api_key.as_ref(), &extra_headers, &query);
    let mut url = format!("{base}{}", protocol.path(&request));
    if !query.is_empty() {
        url = format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' });
    }
    Ok(object! {
        "url" => url,
        "headers" => headers::all(protocol, dialect, api_key, extra_headers)?,
        "text" => json::stringify_unread(&body.into())?,
        "clock" => settings::clock(&timeout, request.input.is_patient),
        "expectation" => Expectation { secrets, ..Expectation::new(&kind, &request) },
    })
}

/// The SAMPLE output for a parsed, non-streaming reply.
pub fn read_reply(expectation: &Value, reply: &Value) -> Result<Value> {
    let expectation = Expectation::read(expectation)?;
    let protocol = protocol(&expectation.kind)?;
    completion::output(protocol.read_reply(reply, &expectation), protocol.bill(reply), &expectation)
}

pub fn decoder(expectation: &Value) -> Result<Decoder> {
    let expectation = Expectation::read(expectation)?;
    Ok(Decoder::new(protocol(&expectation.kind)?, expectation))
}

/// The error for a fault that the host met while reading. None quotes the body.
pub fn failure(fault: &str) -> Error {
    match fault {
        "idle" => {
            infer_error("PROVIDER_IDLE_TIMEOUT", "Provider stream made no generation progress")
        }
        "noBody" => REPLY.error("Provider returned no stream"),
        "tooLarge" => REPLY.error("Provider reply exceeds 256 MiB"),
        _ => REPLY.error("Provider returned invalid JSON"),
    }
}
