//! `RetrievalError`s.

use crate::error::{Error, Result};
use crate::value::Text;

/// `js/errors.ts` defines the class.
pub const CLASS: &str = "RetrievalError";

/// An error whose code is `RETRIEVAL_` and then `code`.
pub fn failure(code: &str, message: impl Into<Text>) -> Error {
    Error::coded(CLASS, format!("RETRIEVAL_{code}"), message)
}

pub fn invalid_input(message: impl Into<Text>) -> Error {
    failure("INVALID_INPUT", message)
}

pub fn invalid_output(message: &str) -> Error {
    failure("INVALID_BACKEND_OUTPUT", message)
}

pub fn invalid_embedding(message: &str) -> Error {
    failure("INVALID_EMBEDDING", message)
}

pub fn backend_error(message: impl Into<Text>) -> Error {
    failure("BACKEND_ERROR", message)
}

/// Fails with [`invalid_input`] unless `condition` holds.
pub fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid_input(message)) }
}
