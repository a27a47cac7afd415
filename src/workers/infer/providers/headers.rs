//! The headers of a model request. Any part of one may be a secret, so `fetch`, which quotes what
//! it refuses, is given only what it takes.

use super::Protocol;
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

pub(super) fn all(protocol: &dyn Protocol, api_key: &Value, given: &Value) -> Result<Object> {
    let mut headers = Object::from_iter([("content-type", "application/json")]);
    let api_key = api_key.is_truthy().then(|| api_key.to_js_string()).transpose()?;
    protocol.add_headers(&mut headers, api_key);
    let can_be_sent =
        headers.values().flat_map(Value::as_text).all(|it| http_header::can_carry(&it));
    INPUT.ensure(can_be_sent, "apiKey has characters that an HTTP header cannot carry")?;
    headers.extend(extra("headers", given)?);
    Ok(headers)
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
