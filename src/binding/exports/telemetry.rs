//! The names and attributes of OpenTelemetry spans.
//!
//! A getter that throws while a span is described costs it details, and never fails the call.

use crate::error::Error;
use crate::telemetry::spans;
use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "opening" => Function::new(|[sort, subject]| {
            let opening = spans::opening(&sort.to_js_string()?, &subject);
            Ok(opening.unwrap_or_else(|_| object! { "name" => sort }))
        }),
        "closing" => Function::new(|[sort, threw, value]| {
            let outcome = if threw.is_truthy() { Err(Error::Thrown(value)) } else { Ok(value) };
            Ok(spans::closing(&sort.to_js_string()?, outcome).unwrap_or_else(|_| object! {}))
        }),
        "payload" => Function::new(|[value]| Ok(spans::payload(&value))),
        _ => return None,
    })
}
