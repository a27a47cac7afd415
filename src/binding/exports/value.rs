//! Identifiers and JSON text.

use crate::error::Error;
use crate::value::id::uuid;
use crate::value::{Function, json};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "uuids" => Function::new(|[count]| {
            let count = count.as_integer().unwrap_or_default();
            Ok((0..count).map(|_| uuid()).collect::<Vec<_>>().concat())
        }),
        "parse" => Function::new(|[text]| {
            let invalid = |json::SyntaxError { offset, .. }| {
                Error::of("SyntaxError", format!("Invalid JSON at byte {offset}"))
            };
            json::parse(&text.to_js_string()?).map_err(invalid)
        }),
        "stringify" => Function::new(|[value]| json::stringify(&value.snapshot()?)),
        _ => return None,
    })
}
