//! Brave's web search API. No message holds the key, the status or any of the body.

use url::form_urlencoded;

use super::web_search::Query;
use crate::error::{Error, Result};
use crate::text::known_secrets;
use crate::value::{MAX_TIMEOUT_MS, Signal, Text, Value, json};

const ORIGIN: &str = "https://api.search.brave.com";

/// How one GET request ended.
pub enum Download {
    Body(Text),
    TooLarge,
    TimedOut,
    Failed,
}

/// Checks the factory's options, and gives what its requests are made with.
pub fn settings(options: &Value) -> Result<Value> {
    let [key, timeout, bytes] = options.fields(["apiKey", "timeoutMs", "maxResponseBytes"])?;
    known_secrets::remember(&key);
    let key = key.as_nonblank().filter(|key| !key.contains(['\r', '\n']));
    let (key, timeout) = key
        .zip(timeout.limit_or(30_000, MAX_TIMEOUT_MS))
        .ok_or_else(|| Error::new("Invalid Brave web search configuration"))?;
    let bytes = bytes.limit_or(1 << 20, 16 << 20);
    Ok(object! {
        "origin" => ORIGIN,
        "headers" => object! { "accept" => "application/json", "X-Subscription-Token" => key },
        "timeoutMs" => timeout,
        "maxBytes" => bytes.ok_or_else(|| Error::new("Invalid Brave maxResponseBytes"))?,
    })
}

pub async fn search(
    get: impl AsyncFnOnce(String) -> Result<Download>,
    input: &Value,
    signal: &Signal,
) -> Result<Value> {
    signal.check()?;
    let Query { text, limit } = Query::read(input)?;
    let query: String = form_urlencoded::byte_serialize(text.to_utf8().as_bytes()).collect();
    let download = get(format!("{ORIGIN}/res/v1/web/search?q={query}&count={limit}")).await?;
    signal.check()?;
    let failure = |problem| Error::new(format!("Brave web search {problem}"));
    match download {
        Download::Body(body) => {
            let reply = json::parse(&body).map_err(|_| failure("returned invalid JSON"))?;
            results(&reply, limit).ok_or_else(|| failure("returned invalid results"))
        }
        Download::TooLarge => Err(failure("response is too large")),
        Download::TimedOut => Err(failure("timed out")),
        Download::Failed => Err(failure("request failed")),
    }
}

fn results(reply: &Value, limit: usize) -> Option<Value> {
    let [kind, web] = reply.fields(["type", "web"]).ok()?;
    // A search that finds no page leaves the whole section out.
    if kind == "search".into() && web.is_nullish() {
        return Some(array![]);
    }
    let result = |entry: &Value| {
        let [title, url, description] = entry.fields(["title", "url", "description"]).ok()?;
        Some(object! {
            "title" => title.as_text()?,
            "url" => url.as_text()?,
            "snippet" => description.defined().map_or(Some(Text::default()), Value::as_text)?,
        })
    };
    web.get("results").ok()?.items().ok()??.iter().take(limit).map(result).collect()
}
