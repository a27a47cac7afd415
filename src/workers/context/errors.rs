//! The `ContextError`s that more than one rule raises.

use crate::error::{Error, Result};
use crate::value::Text;

pub fn coded(code: &str, message: impl Into<Text>) -> Error {
    Error::coded("ContextError", code, message)
}

pub fn invalid_input(message: impl Into<Text>) -> Error {
    coded("INVALID_INPUT", message)
}

/// Fails with `INVALID_INPUT` unless `condition` holds.
pub fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid_input(message)) }
}

pub fn invalid_output(message: &str) -> Error {
    coded("INVALID_PROVIDER_OUTPUT", message)
}

pub fn unsatisfiable() -> Error {
    coded("BUDGET_UNSATISFIABLE", "Protected Context items exceed the requested budget")
}
