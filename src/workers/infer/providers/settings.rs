//! The options of `createHttpProvider` that are fixed when it is called.

use url::{Url, form_urlencoded};

use super::complaint::MAX_BODY_BYTES;
use super::retry::Retry;
use super::{MAX_REPLY_BYTES, headers, presets, protocol};
use crate::config::DEFAULT_TIMEOUT_MS;
use crate::error::Result;
use crate::text::{http_url, known_secrets};
use crate::value::{Text, Value};
use crate::workers::infer::check::{INPUT, TIMEOUT_RANGE, optional};

/// Node's `fetch` gives up on a silent server after 300 s, with an error that does not say why.
const MAX_SILENCE_MS: u32 = 290_000;

pub fn read(options: &Value) -> Result<Value> {
    let keys = [
        "preset",
        "baseUrl",
        "kind",
        "timeoutMs",
        "idleTimeoutMs",
        "retry",
        "concurrency",
        "headers",
        "query",
    ];
    let [preset, mut base, mut kind, timeout, idle_timeout, retry, concurrency, headers, query] =
        INPUT.fields(options, "options", keys)?;
    let preset = optional(&preset, |name| {
        let unknown = || INPUT.error(format!("Unknown provider preset: {}", presets::expected()));
        name.as_text().and_then(|name| presets::find(&name)).ok_or_else(unknown)
    })?;
    if let Some(preset) = preset {
        kind = kind.defined().cloned().unwrap_or(preset.kind.into());
        base = base.defined().cloned().unwrap_or(preset.base_url.into());
        INPUT.ensure(base.is_defined(), &format!("The preset {} needs a baseUrl", preset.name))?;
    }
    let base = base_url(&base.to_js_string()?)?;
    protocol(&kind.as_text().unwrap_or_default())?;
    optional(&retry, Retry::read)?;
    headers::extra("headers", &headers)?;
    known_secrets::remember(&options.get("apiKey").unwrap_or_default());
    let timeout = timeout.present().map(|it| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE));
    Ok(object! {
        "kind" => kind,
        "preset" => preset.map(|preset| preset.name),
        "baseUrl" => http_url::prefix(&base),
        "origin" => base.origin().ascii_serialization(),
        "server" => base.host_str(),
        "query" => optional(&query, |it| encoded_query("query", it))?,
        "timeoutMs" => timeout.transpose()?,
        "idleTimeoutMs" =>
            optional(&idle_timeout, |it| INPUT.integer(it, "idleTimeoutMs", TIMEOUT_RANGE))?,
        "retry" => optional(&retry, |it| it.spread(&Value::Undefined))?,
        "concurrency" => optional(&concurrency, |it| INPUT.integer(it, "concurrency", 1..))?,
        "maxReplyBytes" => MAX_REPLY_BYTES,
        "maxRefusalBytes" => MAX_BODY_BYTES,
    })
}

/// The arguments of `Deadline.start` for each attempt of a call.
pub(super) fn clock(chosen_timeout: &Value, is_patient: bool) -> Value {
    if is_patient && chosen_timeout.is_undefined() {
        return array![MAX_SILENCE_MS, "The model's server sent nothing for 290 seconds", true];
    }
    let timeout = chosen_timeout.defined().cloned().unwrap_or(DEFAULT_TIMEOUT_MS.into());
    array![timeout, "The operation was aborted due to timeout", false]
}

pub(super) fn base_url(written: &Text) -> Result<Url> {
    let url = http_url::parse(written)?;
    INPUT.ensure(http_url::is_base(&url), "Invalid provider URL")?;
    Ok(url)
}

/// The text after the `?`, for an object of strings.
pub fn encoded_query(label: &str, parameters: &Value) -> Result<String> {
    INPUT.ensure(parameters.is_plain_object(), &format!("{label} must be a plain object"))?;
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in parameters.entries()?.unwrap_or_default().iter() {
        query.append_pair(
            &name.to_utf8(),
            &INPUT.string(value, &format!("{label}.{name}"))?.to_utf8(),
        );
    }
    Ok(query.finish())
}
