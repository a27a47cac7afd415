//! `JSON.stringify`, and the pieces from which canonical forms are written.
//!
//! The `write_` functions produce real UTF-8, ready to be measured, hashed or sent.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::value::text::{STAND_IN_LEAD, utf16};
use crate::value::{Object, Operand, Request, Text, Value};

/// `JSON.stringify(value)`; `None` where that is `undefined`.
///
/// If any part is the host's, the host writes the whole, so `toJSON` and its errors apply.
pub fn stringify(value: &Value) -> Result<Option<Text>> {
    Ok(stringify_unread(value)?.as_text())
}

/// [`stringify`] for text that is only passed on: what the host wrote stays with the host.
pub fn stringify_unread(value: &Value) -> Result<Value> {
    if let Some(handle) = value.first_handle() {
        return handle.ask(Request::Stringify, &[Operand::One(value)]);
    }
    Ok(Value::from(has_text(value).then(|| {
        let mut out = String::new();
        write_value(&mut out, value);
        Text::from_utf8(&out)
    })))
}

fn has_text(value: &Value) -> bool {
    value.is_defined() && !value.is_function()
}

fn write_value(out: &mut String, value: &Value) {
    match value {
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => write_number(out, *number),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write_value(out, item);
            }
            out.push(']');
        }
        Value::Object(object) => {
            out.push('{');
            for (position, (key, field)) in object.iter().filter(|(_, v)| has_text(v)).enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write_string(out, key);
                out.push(':');
                write_value(out, field);
            }
            out.push('}');
        }
        _ => out.push_str("null"),
    }
}

pub fn write_number(out: &mut String, number: f64) {
    if number.is_finite() {
        out.push_str(ryu_js::Buffer::new().format_finite(number));
    } else {
        out.push_str("null");
    }
}

/// Writes `text` in quotes.
pub fn write_string(out: &mut String, text: &str) {
    let is_special = |byte| byte < 0x20 || matches!(byte, b'"' | b'\\' | STAND_IN_LEAD);
    out.reserve(text.len() + 2);
    out.push('"');
    let mut rest = text;
    while let Some(start) = rest.bytes().position(is_special) {
        out.push_str(&rest[..start]);
        rest = &rest[start..];
        // The run takes in whole characters, so that the halves of a pair are decoded together.
        let is_plain = |(_, byte): &(usize, u8)| !is_special(*byte) && byte & 0xC0 != 0x80;
        let end = rest.bytes().enumerate().find(is_plain).map_or(rest.len(), |(at, _)| at);
        write_escaped(out, &rest[..end]);
        rest = &rest[end..];
    }
    out.push_str(rest);
    out.push('"');
}

/// How many bytes [`write_string`] would write.
pub fn string_bytes(text: &str) -> usize {
    // Free of branches, so that the compiler makes vector code of it.
    let is_short = |byte| matches!(byte, b'"' | b'\\' | b'\n' | b'\r' | b'\t');
    let is_rare = |byte| (byte < 0x20) & !is_short(byte) | (byte == STAND_IN_LEAD);
    if !text.bytes().fold(false, |any, byte| any | is_rare(byte)) {
        let escapes = |chunk: &[u8]| chunk.iter().map(|&it| u8::from(is_short(it))).sum::<u8>();
        let escapes: usize = text.as_bytes().chunks(128).map(|it| usize::from(escapes(it))).sum();
        return text.len() + escapes + 2;
    }
    let mut out = String::new();
    write_string(&mut out, text);
    out.len()
}

fn write_escaped(out: &mut String, run: &str) {
    for decoded in char::decode_utf16(utf16(run)) {
        // Writing to a `String` cannot fail.
        let _ = match decoded {
            Ok('"') => out.write_str("\\\""),
            Ok('\\') => out.write_str("\\\\"),
            Ok('\u{8}') => out.write_str("\\b"),
            Ok('\u{C}') => out.write_str("\\f"),
            Ok('\n') => out.write_str("\\n"),
            Ok('\r') => out.write_str("\\r"),
            Ok('\t') => out.write_str("\\t"),
            Ok(control @ ..' ') => write!(out, "\\u{:04x}", control as u32),
            Ok(character) => out.write_char(character),
            Err(lone) => write!(out, "\\u{:04x}", lone.unpaired_surrogate()),
        };
    }
}

/// The entries in canonical order: by the UTF-16 code units of their keys.
pub fn sorted_entries(object: &Object) -> Vec<&(Text, Value)> {
    let mut entries: Vec<_> = object.iter().collect();
    entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
    entries
}

/// The SHA-256 of written text, as 64 lower-case hex digits.
pub fn sha256_hex(written: &str) -> Text {
    format!("{:x}", Sha256::digest(written)).into()
}
