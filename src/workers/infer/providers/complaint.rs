//! What a server says when it refuses, as further fields of an error. No error's `message` has
//! any of it, since hosts log that freely.

use std::sync::LazyLock;
use std::time::SystemTime;

use regex_lite::Regex;

use super::expectation::Expectation;
use crate::error::{Error, Result};
use crate::text::first_characters;
use crate::text::secret::without_credentials;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::check::infer_error;

const MAX_MESSAGE_CHARACTERS: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 128;
/// The most of an error's body that is read.
pub const MAX_BODY_BYTES: usize = 64 << 10;

/// Each category, the statuses that mean it, and words that do. The first to match wins, as
/// vendors answer 400 or 429 for several. Words count before statuses.
const CATEGORIES: [(&str, &[i64], &[&str]); 7] = [
    (
        "quota",
        &[402],
        &[
            "insufficient_quota",
            "exceeded_current_quota",
            "billing_error",
            "billing_hard_limit",
            "credit balance",
            "insufficient balance",
            "arrearage",
            "spending limit",
            "requestsperday",
            "tokensperday",
        ],
    ),
    ("rate_limit", &[429], &["rate_limit", "resource_exhausted", "throttling"]),
    (
        "context_length",
        &[],
        &[
            "context_length",
            "context length",
            "context window",
            "context size",
            "prompt is too long",
            "input is too long",
            "maximum prompt length",
            "input token count",
            "model token limit",
            "range of input length",
        ],
    ),
    (
        "content_filter",
        &[],
        &["content_filter", "content_policy", "data_inspection_failed", "moderation"],
    ),
    (
        "authentication",
        &[401, 403],
        &["authentication_error", "invalid_api_key", "api_key_invalid", "incorrect api key"],
    ),
    (
        "malformed_call",
        &[],
        &["malformed_function_call", "unexpected_tool_call", "tool_use_failed"],
    ),
    (
        "unavailable",
        &[408, 500, 502, 503, 504, 529],
        &["overloaded_error", "server_error", "insufficient_system_resource"],
    ),
];

#[derive(Default)]
pub struct Complaint {
    pub status: Option<i64>,
    pub category: Option<&'static str>,
    pub retry_after_ms: Option<f64>,
    /// The header `x-should-retry`.
    pub should_retry: Option<bool>,
    code: Option<Text>,
    param: Option<Text>,
    request_id: Option<Text>,
    message: Option<Text>,
}

impl Complaint {
    /// Of a response's `status`, its `headers` (anything with `get`) and the `text` of its body.
    /// A body that is not JSON is a proxy's page, which may hold anything, and is left out.
    pub fn of_response(response: &Value, now: SystemTime) -> Result<Self> {
        let [status, headers, text] = response.fields(["status", "headers", "text"])?;
        let body = text.as_text().filter(|text| text.len() <= MAX_BODY_BYTES);
        let body = body.and_then(|text| json::parse(&text).ok());
        let mut complaint = Self::read(&body.into(), status.as_integer());
        let header = |name: &str| headers.call_method("get", &[name.into()]).ok()?.as_nonempty();
        let id = ["x-request-id", "request-id", "apim-request-id", "x-amzn-requestid"]
            .into_iter()
            .find_map(header);
        complaint.request_id = id.or(complaint.request_id);
        complaint.should_retry = header("x-should-retry").and_then(|it| it.parse().ok());
        let asked = header("retry-after-ms").and_then(|it| duration(&it));
        let asked = asked.or_else(|| retry_after_ms(&header("retry-after")?, now));
        complaint.retry_after_ms = asked.or(complaint.retry_after_ms);
        Ok(complaint)
    }

    /// Of a reply or a frame that holds an error, though its status was a success.
    pub fn of_body(body: &Value) -> Self {
        Self::read(&body.snapshot().unwrap_or_default(), None)
    }

    /// Of a reply that ends with a reason for having no answer.
    pub fn of_finish(reason: &str, message: &Value, is_filtered: bool) -> Self {
        let category = if is_filtered {
            Some("content_filter")
        } else {
            category(None, &reason.to_lowercase())
        };
        Self {
            code: Some(reason.into()),
            message: message.as_nonblank(),
            category,
            ..Self::default()
        }
    }

    fn read(body: &Value, status: Option<i64>) -> Self {
        let at = |value: &Value, key: &str| value.get(key).unwrap_or_default();
        // Google wraps the error of a stream in an array.
        let body = if body.is_array() { at(body, "0") } else { body.clone() };
        let error = Some(at(&body, "error")).filter(Value::is_object).unwrap_or(body.clone());
        let [code, state, kind, message, param, details, detail, plain] = error
            .fields(["code", "status", "type", "message", "param", "details", "detail", "error"])
            .unwrap_or_default();
        let names =
            [&code, &state, &kind].map(|it| it.as_nonblank().filter(|name| name != "error"));
        let numeral = code.as_integer().map(|number| number.to_string().into());
        // A gateway puts the words of the vendor behind it under `metadata.raw`.
        let said = [&message, &plain, &detail].into_iter().find_map(words);
        let said = [said, words(&at(&at(&error, "metadata"), "raw"))];
        let said: Vec<_> = said.iter().flatten().map(Text::as_str).collect();
        let message = (!said.is_empty()).then(|| Text::from(said.join(": ")));

        let details_text = words(&details);
        let evidence = names.iter().chain([&message, &details_text]).flatten();
        let evidence = evidence.map(|it| it.to_lowercase()).collect::<Vec<_>>().join(" ");
        Self {
            status,
            category: category(status.or(code.as_integer()), &evidence),
            retry_after_ms: hinted_wait_ms(&evidence),
            should_retry: None,
            code: names.into_iter().flatten().next().or(numeral),
            param: param.as_nonblank(),
            request_id: at(&body, "request_id").as_nonblank(),
            message,
        }
    }

    pub fn into_error(self, code: &str, message: &str, expectation: &Expectation) -> Error {
        infer_error(code, message).with_detail(self.into_details(expectation))
    }

    pub fn into_http_error(self, expectation: &Expectation) -> Error {
        let status = self.status.map_or("undefined".into(), |status| status.to_string());
        let message = format!("Model provider returned HTTP {status}");
        self.into_error("PROVIDER_HTTP_ERROR", &message, expectation)
    }

    /// A `ModelErrorDetails`.
    pub fn into_details(self, expectation: &Expectation) -> Value {
        let mut vendor = Object::default();
        for (key, text, limit) in [
            ("code", self.code, MAX_NAME_CHARACTERS),
            ("param", self.param, MAX_NAME_CHARACTERS),
            ("requestId", self.request_id, MAX_NAME_CHARACTERS),
            ("message", self.message, MAX_MESSAGE_CHARACTERS),
        ] {
            vendor.insert_defined(key, text.map(|text| printable(&text, limit, expectation)));
        }
        object! {
            "status" =>? self.status,
            "category" =>? self.category,
            "retryAfterMs" =>? self.retry_after_ms.filter(|wait| wait.is_finite()),
            "vendor" =>? Some(vendor).filter(|vendor| !vendor.is_empty()),
        }
    }
}

/// A string, or the JSON of the object or list that some servers have in its place.
fn words(value: &Value) -> Option<Text> {
    if value.is_object() || value.is_array() {
        json::stringify(value).ok()?
    } else {
        value.as_nonblank()
    }
}

fn category(status: Option<i64>, evidence: &str) -> Option<&'static str> {
    let named =
        CATEGORIES.iter().find(|(.., words)| words.iter().any(|word| evidence.contains(word)));
    let found = named.or_else(|| {
        CATEGORIES.iter().find(|(_, statuses, _)| status.is_some_and(|it| statuses.contains(&it)))
    });
    found.map(|(name, ..)| *name)
}

/// Google has a `retryDelay` among its details. OpenAI, Azure and Groq say it in the message.
fn hinted_wait_ms(evidence: &str) -> Option<f64> {
    static HINT: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r#"(?:"retrydelay":"|(?:try again|retry) (?:in|after) )"#;
        Regex::new(&format!(r"{lead}(?:(\d+)m)?([\d.]+) ?(ms|s)")).expect("a valid pattern")
    });
    let hint = HINT.captures_iter(evidence).last()?;
    let minutes = hint.get(1).and_then(|it| duration(it.as_str())).unwrap_or(0.0);
    let unit_ms = if &hint[3] == "ms" { 1.0 } else { 1000.0 };
    Some((minutes * 60_000.0 + duration(&hint[2])? * unit_ms).round())
}

fn retry_after_ms(header: &str, now: SystemTime) -> Option<f64> {
    let until_date =
        || Some(httpdate::parse_http_date(header).ok()?.duration_since(now).ok()?.as_secs_f64());
    Some(duration(header).or_else(until_date)? * 1000.0)
}

fn duration(text: &str) -> Option<f64> {
    text.parse().ok().filter(|it: &f64| *it >= 0.0)
}

/// One line without secrets. They are hidden before it is cut, or the start of one would stay.
fn printable(text: &str, limit: usize, expectation: &Expectation) -> Text {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:sk-|gsk_|xai-|AIza|AKIA|eyJ)[\w*.-]{6,}").expect("a valid pattern")
    });
    let mut secrets: Vec<_> = expectation.secrets.iter().collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text =
        secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret.as_str(), "***"));
    let start = first_characters(&text, 4 * limit).replace(char::is_control, " ");
    let text = without_credentials(&KEY.replace_all(&start, "***"));
    let start = first_characters(&text, limit);
    if start.len() < text.len() { format!("{start}…").into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        for (header, expected) in [
            ("2", Some(2000.0)),
            ("Thu, 01 Jan 1970 00:00:07 GMT", Some(7000.0)),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after_ms(header, SystemTime::UNIX_EPOCH), expected, "{header}");
        }
    }
}
