//! The names and attributes of OpenTelemetry spans.
//!
//! A getter that throws while a span is described costs it details, and never fails the call.

use crate::error::{Error, Result};
use crate::telemetry::spans;
use crate::value::{Text, Value};

exports![opening, closing, payload];

fn opening(sort: Text, subject: Value) -> Result<Value> {
    Ok(spans::opening(&sort, &subject).unwrap_or_else(|_| object! { "name" => sort }))
}

fn closing(sort: Text, threw: bool, value: Value) -> Result<Value> {
    let outcome = if threw { Err(Error::Thrown(value)) } else { Ok(value) };
    Ok(spans::closing(&sort, outcome).unwrap_or_else(|_| object! {}))
}

fn payload(value: Value) -> Result<Value> {
    Ok(spans::payload(&value))
}
