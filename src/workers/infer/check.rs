//! The kinds of check that INFER makes. Input and replies get the same words under another code.

use std::ops::{RangeBounds, RangeInclusive};
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::value::{MAX_TIMEOUT_MS, Text, Value};

/// Checks what a caller passed.
pub const INPUT: Check = Check("INVALID_INPUT");
/// Checks what a model answered.
pub const REPLY: Check = Check("INVALID_MODEL_OUTPUT");

/// The milliseconds that a timer can wait.
pub const TIMEOUT_RANGE: RangeInclusive<i64> = 1..=MAX_TIMEOUT_MS;

/// An `InferError`.
pub fn infer_error(code: &str, message: impl Into<Text>) -> Error {
    Error::coded("InferError", code, message)
}

/// Applies `check` unless the value is `undefined`; `null` does not count as absent.
pub fn optional<T>(value: &Value, check: impl FnOnce(&Value) -> Result<T>) -> Result<Option<T>> {
    value.defined().map(check).transpose()
}

/// Fails with the code that it holds.
#[derive(Clone, Copy)]
pub struct Check(pub &'static str);

impl Check {
    pub fn error(self, message: impl Into<Text>) -> Error {
        infer_error(self.0, message)
    }

    pub fn ensure(self, condition: bool, message: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(message)) }
    }

    /// Any object that is not an array.
    pub fn object(self, value: &Value, label: &str) -> Result<()> {
        self.expect(value.is_object().then_some(()), label, "must be an object")
    }

    /// [`Check::object`], and then the named fields of it.
    pub fn fields<const N: usize>(
        self,
        value: &Value,
        label: &str,
        keys: [&'static str; N],
    ) -> Result<[Value; N]> {
        self.object(value, label)?;
        value.fields(keys)
    }

    pub fn list(self, value: &Value, label: &str) -> Result<Rc<Vec<Value>>> {
        self.expect(value.items()?, label, "must be an array")
    }

    /// A string that is not blank.
    pub fn text(self, value: &Value, label: &str) -> Result<Text> {
        self.expect(value.as_nonblank(), label, "must be a string (nonempty)")
    }

    /// Any string.
    pub fn string(self, value: &Value, label: &str) -> Result<Text> {
        self.expect(value.as_text(), label, "must be a string")
    }

    /// [`Check::string`], without fetching a long one from the host.
    pub fn unread_string(self, value: &Value, label: &str) -> Result<()> {
        self.expect(value.is_string().then_some(()), label, "must be a string")
    }

    /// A finite number.
    pub fn number(self, value: &Value, label: &str, range: impl RangeBounds<f64>) -> Result<f64> {
        self.expect(value.as_finite().filter(|it| range.contains(it)), label, "is out of range")
    }

    /// A safe integer.
    pub fn integer(self, value: &Value, label: &str, range: impl RangeBounds<i64>) -> Result<i64> {
        self.expect(value.as_integer().filter(|it| range.contains(it)), label, "is out of range")
    }

    /// A boolean, which is `false` when absent.
    pub fn flag(self, value: &Value, label: &str) -> Result<bool> {
        self.expect(value.defined().map_or(Some(false), Value::as_bool), label, "must be boolean")
    }

    /// The one of `choices` that the value spells.
    pub fn choice(
        self,
        value: &Value,
        choices: &[&'static str],
        message: &str,
    ) -> Result<&'static str> {
        let found = value.as_text().and_then(|text| choices.iter().find(|it| text == **it));
        found.copied().ok_or_else(|| self.error(message))
    }

    fn expect<T>(self, found: Option<T>, label: &str, problem: &str) -> Result<T> {
        found.ok_or_else(|| self.error(format!("{label} {problem}")))
    }
}
