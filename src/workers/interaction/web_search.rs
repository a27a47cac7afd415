//! The `web_search` tool, over any provider. What a provider throws never reaches the model.

use super::check::{self, must};
use super::ports::{Permissions, SearchProvider};
use crate::error::{Result, ensure};
use crate::text::first_characters;
use crate::text::http_url;
use crate::value::{Signal, Text, Value};

const MAX_QUERY_LENGTH: usize = 600;
const MAX_QUERY_WORDS: usize = 75;
const DEFAULT_LIMIT: i64 = 5;
const MAX_LIMIT: i64 = 20;
const MAX_TITLE_CHARACTERS: usize = 256;
const MAX_SNIPPET_CHARACTERS: usize = 2048;

pub fn definition() -> Value {
    object! {
        "name" => "web_search",
        "description" => "Search the web, and get the title, URL and a snippet of each result.",
        "effects" => array!["network"],
        "requiresApproval" => false,
        "inputSchema" => object! {
            "type" => "object",
            "additionalProperties" => false,
            "properties" => object! {
                "query" => object! {
                    "type" => "string", "minLength" => 1, "maxLength" => MAX_QUERY_LENGTH,
                },
                "limit" => object! {
                    "type" => "integer", "minimum" => 1, "maximum" => MAX_LIMIT,
                    "default" => DEFAULT_LIMIT,
                },
            },
            "required" => array!["query"],
        },
    }
}

/// A provider's origin, spelled as a `network` permission spells it.
pub fn origin(declared: &Value) -> Result<String> {
    let url = http_url::parse(&declared.to_js_string()?)?;
    ensure(http_url::is_base(&url) && url.path() == "/", "Invalid web search provider origin")?;
    Ok(url.origin().ascii_serialization())
}

pub struct Query {
    /// As it was given, untrimmed.
    pub text: Text,
    pub limit: usize,
}

impl Query {
    pub fn read(arguments: &Value) -> Result<Self> {
        let given = arguments.entries()?.ok_or_else(|| must("arguments", "be an object"))?;
        let is_known = |key: &Text| matches!(&**key, "query" | "limit");
        ensure(given.keys().all(is_known), "Unexpected web_search argument")?;
        let rule = "be a nonempty single-line string of at most 600 characters and 75 words";
        let text = check::single_line(&given.get("query").into(), MAX_QUERY_LENGTH)
            .filter(|text| words(text).count() <= MAX_QUERY_WORDS)
            .ok_or_else(|| must("query", rule))?;
        let limit = given.get("limit").and_then(Value::present);
        let limit = limit.map_or(Ok(DEFAULT_LIMIT), |it| check::integer(it, "limit", 1, MAX_LIMIT));
        Ok(Self { text, limit: limit? as usize })
    }
}

pub async fn search(
    provider: &impl SearchProvider,
    origin: &Value,
    permissions: &impl Permissions,
    arguments: &Value,
    signal: &Signal,
) -> Result<Value> {
    let failure = |status: &str, code: &str, message: &str| {
        let error = object! { "code" => code, "message" => message, "retryable" => false };
        object! { "status" => status, "error" => error }
    };
    let cancelled = || Ok(failure("cancelled", "WEB_SEARCH_CANCELLED", "Web search cancelled"));
    let Query { text, limit } = Query::read(arguments)?;
    permissions.assert("network", origin)?;
    if signal.check().is_err() {
        return cancelled();
    }
    let query = text.trimmed();
    let reply = provider.search(object! { "query" => query, "limit" => limit }, signal).await;
    if signal.check().is_err() {
        return cancelled();
    }
    let outcome = reply.ok().and_then(|reply| success(&reply, query, limit));
    Ok(outcome
        .unwrap_or_else(|| failure("failed", "WEB_SEARCH_FAILED", "Web search provider failed")))
}

/// `None` if the reply, or any of the entries that are kept, is malformed.
fn success(reply: &Value, query: &str, limit: usize) -> Option<Value> {
    let entries = reply.items().ok()??;
    let mut is_truncated = entries.len() > limit;
    let mut tidied = |text: Text, max_characters| {
        let whole = words(&text).collect::<Vec<_>>().join(" ");
        let line = first_characters(&whole, max_characters);
        is_truncated |= line.len() < whole.len();
        (!text.contains('\0')).then(|| line.to_owned())
    };
    let (mut results, mut references) = (Vec::new(), Vec::new());
    for entry in entries.iter().take(limit) {
        let [title, url, snippet] = entry.fields(["title", "url", "snippet"]).ok()?;
        let url = http_url::parse(&url.as_text()?).ok().filter(http_url::is_anonymous)?;
        results.push(object! {
            "title" => tidied(title.as_nonblank()?, MAX_TITLE_CHARACTERS)?,
            "url" => url.as_str(),
            "snippet" => tidied(snippet.as_text()?, MAX_SNIPPET_CHARACTERS)?,
        });
        references.push(object! { "uri" => url.as_str() });
    }
    let found = object! { "query" => query, "results" => results, "truncated" => is_truncated };
    Some(
        object! { "status" => "success", "structuredContent" => found, "references" => references },
    )
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(Text::is_space).filter(|word| !word.is_empty())
}
