//! The headers of a model request. Any part of one may be a secret, so `fetch`, which quotes what
//! it refuses, is given only what it takes.

use std::collections::HashSet;

use super::Protocol;
use super::presets::Dialect;
use crate::error::Result;
use crate::text::http_header;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::INPUT;

/// These describe the body or the connection, which are not the host's to change.
const RESERVED: [&str; 8] = [
    "connection",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "transfer-encoding",
    "upgrade",
];

pub(super) fn all(
    protocol: &dyn Protocol,
    dialect: &Dialect,
    api_key: Option<Text>,
    given: Vec<(Text, Text)>,
) -> Result<Object> {
    let mut headers = Object::from_iter([("content-type", "application/json")]);
    match dialect.key_header {
        Some(name) => headers.insert_defined(name, api_key),
        None => protocol.add_headers(&mut headers, api_key),
    }
    let can_be_sent =
        headers.values().flat_map(Value::as_text).all(|it| http_header::can_carry(&it));
    INPUT.ensure(can_be_sent, "apiKey has characters that an HTTP header cannot carry")?;
    headers.extend(given);
    Ok(headers)
}

/// What a server must not be seen to quote. Short words are left, or little of a message would be.
pub(super) fn secrets(
    api_key: Option<&Text>,
    given: &[(Text, Text)],
    query: &str,
) -> HashSet<Text> {
    let parameters = url::form_urlencoded::parse(query.as_bytes());
    let parameters = parameters.filter(|(name, _)| !name.ends_with("version"));
    let words = given.iter().flat_map(|(_, value)| value.split_whitespace()).map(Text::from);
    let others = words.chain(parameters.map(|(_, value)| Text::from_utf8(&value)));
    let key = api_key.map(|key| Text::from(key.trimmed())).filter(|key| key.len() >= 4);
    others.filter(|word| word.len() >= 8).chain(key).collect()
}

/// The host's own headers, if any, with their names in lower case.
pub fn extra(label: &str, headers: &Value) -> Result<Vec<(Text, Text)>> {
    let refuse = |problem: &str| INPUT.error(format!("{label} {problem}"));
    if headers.is_defined() && !headers.is_plain_object() {
        return Err(refuse("must be a plain object"));
    }
    let checked = |(name, value): &(Text, Value)| {
        if !http_header::is_name(name) {
            return Err(refuse("has a name that is not an HTTP token"));
        }
        let name = name.to_ascii_lowercase();
        if RESERVED.contains(&name.as_str()) {
            return Err(refuse(&format!("may not set {name}")));
        }
        let value = value.as_text().filter(|value| http_header::can_carry(value));
        let invalid = || refuse(&format!("needs a string that a header can carry for {name}"));
        let value = value.ok_or_else(invalid)?;
        Ok((name.into(), value))
    };
    headers.entries()?.unwrap_or_default().iter().map(checked).collect()
}
