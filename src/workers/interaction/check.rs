//! The checks that all four Nodes make. Each names the field at fault, and never quotes it.

use crate::error::{Error, Result};
use crate::value::{HostKind, Text, Value};

pub fn nonblank(value: &Value, field: &str) -> Result<Text> {
    value.as_nonblank().ok_or_else(|| must(field, "be a nonempty string"))
}

pub fn object(value: &Value, field: &str) -> Result<()> {
    if value.is_object() { Ok(()) } else { Err(must(field, "be an object")) }
}

pub fn string_if_present(value: &Value, field: &str) -> Result<()> {
    if value.is_undefined() || value.is_string() { Ok(()) } else { Err(must(field, "be a string")) }
}

/// An object or an array: what `typeof` calls an object, `null` aside.
pub fn is_composite(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

pub fn integer(value: &Value, field: &str, min: i64, max: i64) -> Result<i64> {
    let integer = value.as_integer().filter(|integer| (min..=max).contains(integer));
    integer.ok_or_else(|| must(field, &format!("be an integer from {min} to {max}")))
}

/// Nonblank text of at most `max_length` UTF-16 units, with no NUL, CR or LF.
pub fn single_line(value: &Value, max_length: usize) -> Option<Text> {
    let fits = |text: &Text| text.utf16_len() <= max_length && !text.contains(['\0', '\r', '\n']);
    value.as_nonblank().filter(fits)
}

/// Checks that `value` is JSON data. Nothing of it is converted, except the way to a fault.
pub fn json(value: &Value, field: &str) -> Result<()> {
    check_data(value, field, false)
}

/// Like [`json`], where a `Date` or any other instance may stand for what it is as JSON.
pub fn json_or_instances(value: &Value, field: &str) -> Result<()> {
    check_data(value, field, true)
}

fn check_data(value: &Value, field: &str, allows_instances: bool) -> Result<()> {
    if value.is_string() {
        return Ok(());
    }
    match first_violation(&value.pruned(allows_instances)?) {
        None => Ok(()),
        Some((path, rule)) => Err(must(&format!("{field}{path}"), rule)),
    }
}

/// The path below `value` to the first value that is not JSON, and the rule that it breaks.
fn first_violation(value: &Value) -> Option<(String, &'static str)> {
    fn within(key: impl std::fmt::Display, child: &Value) -> Option<(String, &'static str)> {
        first_violation(child).map(|(path, rule)| (format!(".{key}{path}"), rule))
    }
    let rule = match value {
        Value::Null | Value::Bool(_) | Value::String(_) => return None,
        Value::Number(number) if number.is_finite() => return None,
        Value::Array(items) => {
            return items.iter().zip(0..).find_map(|(item, at)| within(at, item));
        }
        Value::Object(object) => return object.iter().find_map(|(key, value)| within(key, value)),
        _ => match value.host_kind() {
            Some(HostKind::Instance) => "contain only JSON objects and arrays",
            Some(HostKind::Cycle) => "not contain a cycle",
            _ => "be JSON-serializable",
        },
    };
    Some((String::new(), rule))
}

pub fn must(field: &str, rule: &str) -> Error {
    Error::new(format!("{field} must {rule}"))
}
