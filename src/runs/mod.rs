//! Stored runs. `docs/runs.md` says what they promise.
//!
//! A run is its journal: a list of entries that only grows. Expressions are pure, so a resume, a
//! replay and a fork all run the definition again while the journal answers. Every rule is here,
//! over the few operations of a [`storage::Storage`].

mod advance;
mod arguments;
mod decisions;
mod diff;
pub mod entry;
mod events;
pub mod header;
mod iteration;
mod journal;
mod pages;
mod reader;
mod replay;
pub mod staging;
pub mod storage;
mod store;
#[cfg(test)]
pub mod tests;
pub mod values;
mod writer;

use std::time::{SystemTime, UNIX_EPOCH};

pub use self::advance::Advance;
pub use self::store::Store;
use crate::error::Error;
use crate::value::{Text, Value};

fn refusal(code: &str, message: impl Into<Text>) -> Error {
    Error::coded("RunStoreError", code, message)
}

pub fn invalid(message: impl Into<Text>) -> Error {
    refusal("INVALID_INPUT", message)
}

fn not_found(id: &str) -> Error {
    refusal("RUN_NOT_FOUND", format!("There is no run {}", Text::from_utf8(id)))
}

fn cancelled() -> Error {
    refusal("RUN_CANCELLED", "The run was cancelled")
}

fn damaged() -> Error {
    Error::new("The run store is corrupt: a stored value is damaged")
}

/// Milliseconds since the epoch, to the microsecond.
fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64 / 1000.0
}

/// The `RecordedError`. Anything at all may have been thrown.
fn recorded(error: &Error) -> Value {
    match (error.describe(), error) {
        (Some(it), _) => object! { "name" => it.name, "message" => it.message, "code" =>? it.code },
        (None, Error::Thrown(value)) => {
            object! { "name" => "Error", "message" => value.to_js_string().unwrap_or_default() }
        }
        (None, Error::Raised(_)) => unreachable!("our own errors describe themselves"),
    }
}
