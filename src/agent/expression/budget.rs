//! What keeps an evaluation bounded in time and size.
//!
//! Sharing lets an expression double a value, or a Loop deepen its state, at no cost of its own.
//! So the budget counts a shared value each time that it appears.

use std::cell::Cell;

use crate::agent::diagnostic::{Code, Pointer};
use crate::error::{Error, Result};
use crate::value::{MAX_DEPTH, MAX_VALUES, Value};

/// Text that is made or searched costs as much as one value for each this many bytes.
const BYTES_PER_VALUE: usize = 8;

#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn spent(&self) -> usize {
        self.0.get()
    }

    /// Counts work whose amount the definition bounds. The next `spend` checks the total.
    pub fn note(&self, values: usize) {
        self.0.set(self.0.get().saturating_add(values));
    }

    pub fn spend(&self, values: usize, at: &Pointer) -> Result<()> {
        self.note(values);
        if self.spent() <= MAX_VALUES { Ok(()) } else { Err(too_large(at)) }
    }

    pub fn spend_on_text(&self, text: &str, at: &Pointer) -> Result<()> {
        self.spend(text.len().div_ceil(BYTES_PER_VALUE), at)
    }

    pub fn spend_on(&self, value: &Value, at: &Pointer) -> Result<()> {
        let size = measure(value, MAX_VALUES.saturating_sub(self.spent()));
        self.spend(size.unwrap_or(usize::MAX), at)
    }

    /// Like [`Budget::spend_on`], for a value whose text will be written out.
    pub fn spend_on_all_text(&self, value: &Value, at: &Pointer) -> Result<()> {
        self.spend(1, at)?;
        match value {
            Value::String(text) => self.spend_on_text(text, at),
            Value::Array(items) => {
                items.iter().try_for_each(|item| self.spend_on_all_text(item, at))
            }
            Value::Object(object) => object.iter().try_for_each(|(key, field)| {
                self.spend_on_text(key, at).and_then(|()| self.spend_on_all_text(field, at))
            }),
            _ => Ok(()),
        }
    }
}

/// How many values lie within `value`; `None` if more than `limit`, or if they nest too deeply.
pub fn measure(value: &Value, limit: usize) -> Option<usize> {
    fn spend(value: &Value, depth: usize, left: usize) -> Option<usize> {
        let child = |left: usize, child| spend(child, depth.checked_sub(1)?, left.checked_sub(1)?);
        match value {
            Value::Array(items) => items.iter().try_fold(left, child),
            Value::Object(object) => object.values().try_fold(left, child),
            _ => Some(left),
        }
    }
    spend(value, MAX_DEPTH, limit).map(|left| limit - left)
}

pub fn too_large(at: &Pointer) -> Error {
    let limits = format!("{MAX_DEPTH} levels or {MAX_VALUES} values");
    at.error(Code::LimitExceeded, format!("the value would exceed {limits}"))
}
