//! Embedding through an OpenAI-compatible `/embeddings` endpoint, with the host's `fetch`.

use super::Context;
use super::embedding::components;
use super::errors::{self, backend_error, failure, invalid_embedding, invalid_input, require};
use crate::error::Result;
use crate::text::known_secrets;
use crate::value::{MAX_TIMEOUT_MS, Signal, Value, json};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
/// Twice what the largest batch of the widest vectors takes.
const MAX_REPLY_BYTES: usize = 256 << 20;

pub fn config_from_env(env: &Value) -> Result<Value> {
    let [base_url, model, api_key] = env.fields([
        "DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL",
        "DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL",
        "DITTO_WORKER_RETRIEVAL_EMBEDDING_API_KEY",
    ])?;
    let is_complete = base_url.is_truthy() && model.is_truthy();
    require(is_complete, "Missing retrieval embedding endpoint or model")?;
    Ok(object! { "baseUrl" => base_url, "model" => model, "apiKey" =>? api_key.as_nonempty() })
}

/// Checks the options, whose `baseUrl` has been parsed as `url`, and gives `{url, origin, timeoutMs}`.
pub fn endpoint(options: &Value, url: &Value) -> Result<Value> {
    let [model, timeout] = options.fields(["model", "timeoutMs"])?;
    let [href, origin, protocol, username, password] = url
        .fields(["href", "origin", "protocol", "username", "password"])?
        .map(|part| part.as_text().unwrap_or_default());
    let is_usable = (protocol == "http:" || protocol == "https:")
        && (username.is_empty() && password.is_empty() && !href.contains(['?', '#']))
        && model.as_nonblank().is_some();
    let timeout = (timeout.defined().map_or(Some(DEFAULT_TIMEOUT_MS), Value::as_positive))
        .filter(|&timeout| is_usable && timeout <= MAX_TIMEOUT_MS as u64)
        .ok_or_else(|| invalid_input("Invalid embedding provider configuration"))?;
    let url = format!("{}/embeddings", href.strip_suffix('/').unwrap_or(&href));
    Ok(object! { "url" => url, "origin" => origin, "timeoutMs" => timeout })
}

/// One call of `embed`.
pub struct Exchange {
    pub options: Value,
    pub endpoint: Value,
    pub fetch: Value,
    /// `(response, maxBytes)` gives the parsed body, or nothing if that is too long.
    pub read_json: Value,
    /// Aborts with the caller's signal, or at the deadline.
    pub signal: Signal,
}

impl Exchange {
    pub async fn embed(&self, input: &Value, context: &Context) -> Result<Value> {
        context.signal.check()?;
        let contents = (input.get("contents")?.items()?)
            .filter(|contents| contents.iter().all(|content| content.as_nonblank().is_some()))
            .ok_or_else(|| invalid_input("HTTP embedding requires nonempty strings"))?;
        if contents.is_empty() {
            return Ok(array![]);
        }
        let permission = ["network".into(), self.endpoint.get("origin")?];
        (self.options.get("sandbox")?.call_method("assert", &permission))
            .map_err(|_| failure("PERMISSION_DENIED", "Embedding endpoint is not permitted"))?;

        let outcome = self.post(&contents).await;
        context.signal.check()?;
        self.signal.check().map_err(|_| failure("TIMEOUT", "Embedding request timed out"))?;
        // What `fetch` or the JSON parser threw may quote the key or the body.
        outcome.map_err(|error| match error.code_and_message(errors::CLASS) {
            Some(_) => error,
            None => backend_error("Embedding request failed"),
        })
    }

    async fn post(&self, contents: &[Value]) -> Result<Value> {
        let [model, api_key] = self.options.fields(["model", "apiKey"])?;
        known_secrets::remember(&api_key);
        let body = object! {
            "model" => model,
            "input" => Value::from_iter(contents),
            "encoding_format" => "float",
        };
        let request = object! {
            "method" => "POST",
            "redirect" => "error",
            "signal" => &self.signal.0,
            "headers" => object! {
                "content-type" => "application/json",
                "authorization" =>? api_key.as_nonempty().map(|key| format!("Bearer {key}")),
            },
            "body" => json::stringify(&body)?,
        };
        let response = self.fetch.call_async(&[self.endpoint.get("url")?, request]).await?;
        let [ok, status] = response.fields(["ok", "status"])?;
        if !ok.is_truthy() {
            // Frees the connection. Waiting for that would hang on a response that was cloned.
            drop(response.get("body")?.call_method_async("cancel", &[]));
            let status = status.to_js_string()?;
            return Err(backend_error(format!("Embedding provider returned HTTP {status}")));
        }
        let reply = self.read_json.call_async(&[response, MAX_REPLY_BYTES.into()]).await?;
        let too_large = || backend_error("Embedding reply exceeds 256 MiB");
        vectors(reply.defined().ok_or_else(too_large)?, contents.len())
    }
}

/// The vectors of a reply, in the order of their `index`, else as they come.
fn vectors(reply: &Value, count: usize) -> Result<Value> {
    let entries = (reply.get("data")?.rows(["index", "embedding"], [])?)
        .filter(|entries| entries.len() == count)
        .ok_or_else(|| invalid_embedding("Invalid embedding response count"))?;
    let mut vectors = vec![None; count];
    // Servers that omit zeros have no `index` for the first, and some have none at all.
    let is_numbered = entries.iter().any(|(_, [index, _], _)| !index.is_nullish());
    for (position, (_, [index, vector], [])) in entries.into_iter().enumerate() {
        let index =
            index.present().cloned().unwrap_or(if is_numbered { 0 } else { position }.into());
        let place = (index.as_integer())
            .and_then(|index| vectors.get_mut(usize::try_from(index).ok()?))
            .filter(|place| place.is_none())
            .ok_or_else(|| invalid_embedding("Invalid embedding response index"))?;
        *place = Some(vector);
    }
    let mut dimensions = Value::Undefined;
    for vector in vectors.iter().flatten() {
        dimensions = components(vector, &dimensions)?.len().into();
    }
    Ok(vectors.into_iter().collect())
}
