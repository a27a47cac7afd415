//! The `ContextError`s, by code.

use crate::error::Error;
use crate::value::Text;

pub fn coded(code: &str, message: impl Into<Text>) -> Error {
    Error::coded("ContextError", code, message)
}

pub fn invalid_input(message: impl Into<Text>) -> Error {
    coded("INVALID_INPUT", message)
}
