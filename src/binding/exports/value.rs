//! Identifiers and JSON text.

use crate::error::{Error, Result};
use crate::value::id::uuid;
use crate::value::{Text, Value, json};

exports![uuids, parse, stringify];

fn uuids(count: usize) -> Result<String> {
    Ok((0..count).map(|_| uuid()).collect::<Vec<_>>().concat())
}

fn parse(text: Text) -> Result<Value> {
    let invalid = |json::SyntaxError { offset, .. }| {
        Error::of("SyntaxError", format!("Invalid JSON at byte {offset}"))
    };
    json::parse(&text).map_err(invalid)
}

fn stringify(value: Value) -> Result<Option<Text>> {
    json::stringify(&value.snapshot()?)
}
