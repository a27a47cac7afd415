//! Canonical text, and the ids and searchable text that are made from it.

use crate::error::Result;
use crate::value::{HostKind, Text, Value, json};

/// `prefix`, a colon, and the SHA-256 of the value's canonical text.
pub fn stable_id(prefix: &str, value: &Value) -> Result<Text> {
    Ok(format!("{prefix}:{}", json::sha256_hex(&canonical(value)?)).into())
}

/// The text in which the terms of a content or a query are found.
pub fn text_content(content: &Value) -> Result<Text> {
    match content {
        Value::String(text) => Ok(text.clone()),
        Value::Array(parts) => {
            Ok(parts.iter().map(part_text).collect::<Result<Vec<_>>>()?.join(" ").into())
        }
        _ => Ok(Text::from_utf8(&canonical(content)?)),
    }
}

fn part_text(part: &Value) -> Result<Text> {
    if is_part(part, "text")? && part.has("text")? {
        return part.get("text")?.to_js_string();
    }
    Ok(Text::from_utf8(&canonical(part)?))
}

/// Whether an element of array content has this `type`.
pub fn is_part(part: &Value, kind: &str) -> Result<bool> {
    Ok(part.get("type")?.as_text().is_some_and(|given| given == kind))
}

/// JSON with sorted keys, in which a property that holds `undefined` is spelled out.
fn canonical(value: &Value) -> Result<String> {
    let mut out = String::with_capacity(128);
    write(&mut out, value)?;
    Ok(out)
}

fn write(out: &mut String, value: &Value) -> Result<()> {
    match value {
        Value::String(text) => json::write_string(out, text),
        Value::Number(number) => json::write_number(out, *number),
        Value::Array(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                item.defined().map_or(Ok(()), |item| write(out, item))?;
            }
            out.push(']');
        }
        Value::Object(object) => {
            out.push('{');
            for (position, (key, field)) in json::sorted_entries(object).into_iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                json::write_string(out, key);
                out.push(':');
                write(out, field)?;
            }
            out.push('}');
        }
        _ if value.host_kind() == Some(HostKind::Instance) => out.push_str("{}"),
        // The host refuses a cycle or a bigint here.
        _ => out.push_str(json::stringify(value)?.as_deref().unwrap_or("undefined")),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_by_code_unit_and_undefined_is_spelled_out() {
        let value = object! { "b" => (), "9" => -0.0, "10" => array![1e21, "é\n", true] };
        assert_eq!(canonical(&value).unwrap(), r#"{"10":[1e+21,"é\n",true],"9":0,"b":undefined}"#);
    }

    #[test]
    fn only_text_parts_are_unwrapped() {
        let parts = array![object! { "type" => "text", "text" => 7 }, "a", object! { "k" => 1 }];
        assert_eq!(text_content(&parts).unwrap(), r#"7 "a" {"k":1}"#);
    }
}
