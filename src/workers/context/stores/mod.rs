//! The built-in state stores and the operation queue, and what a write to either store has in
//! common.

pub mod memory;
pub mod queue;
pub mod redis;

use super::errors::{coded, invalid_input};
use super::host::ContextHost;
use super::list::List;
use super::scope::ContextScope;
use super::validate::{self, Path};
use crate::error::{Error, Result};
use crate::value::id::uuid;
use crate::value::{MAX_SAFE_INTEGER, Text, Value};

const DEFAULT_TTL_MS: u64 = 3_600_000;

/// What a store gave for a scope.
pub struct Stored {
    pub version: Text,
    pub context: List,
}

impl Stored {
    pub fn read(host: &ContextHost, state: &Value) -> Result<Self> {
        validate::object(state, Path::Root("state"))?;
        let [version, context] = state.fields(["version", "context"])?;
        Ok(Self {
            version: validate::nonempty(&version, Path::Root("version"))?,
            context: List::of_context(host, &context, Path::Root("context"))?,
        })
    }
}

/// The checked arguments of `compareAndSet`, with the new version.
pub struct Write {
    scope: ContextScope,
    /// `None` asks that nothing be stored yet.
    expected: Option<Text>,
    version: Text,
    /// The frozen `{ version, context }`.
    stored: Value,
    items: List,
}

impl Write {
    pub fn new(host: &ContextHost, scope: &Value, expected: &Value, next: &Value) -> Result<Self> {
        let (scope, expected, version) =
            (ContextScope::read(scope)?, expected_version(expected)?, uuid());
        let items = List::of_context(host, next, Path::Root("context"))?;
        let stored = host.stored(&version, items.to_context(host)?)?;
        Ok(Self { scope, expected, version, stored, items })
    }
}

pub fn expected_version(version: &Value) -> Result<Option<Text>> {
    validate::optional(version, Path::Root("expectedVersion"), validate::nonempty)
}

fn conflict() -> Error {
    coded("STATE_CONFLICT", "Context changed or expired; reload before retrying")
}

fn ttl_ms(option: &Value, problem: &str) -> Result<u64> {
    positive(option, DEFAULT_TTL_MS, i32::MAX.into(), problem)
}

fn capacity(option: &Value, default: u64, problem: &str) -> Result<u64> {
    positive(option, default, MAX_SAFE_INTEGER, problem)
}

fn positive(option: &Value, default: u64, max: i64, problem: &str) -> Result<u64> {
    let given = option.present().map_or(Some(default), Value::as_positive);
    given.filter(|&given| given <= max.unsigned_abs()).ok_or_else(|| invalid_input(problem))
}
