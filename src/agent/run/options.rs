//! The options of one run, read once.

use crate::error::{Error, Result};
use crate::value::{Signal, Text, Value};

#[derive(Default)]
pub struct RunOptions {
    /// The host's object, on which its hooks are called.
    pub value: Value,
    pub concurrency: Value,
    /// The Runtime's `graphConcurrency`.
    pub configured_concurrency: Value,
    pub signal: Signal,
    pub execution_id: Value,
    pub state_checkpoint: Value,
    pub approvals: Value,
    /// Whose threads the run uses. It is empty if the run names nobody.
    pub user: Text,
    pub watches_graphs: bool,
    pub watches_boundaries: bool,
    /// `value` if that has `beforeNode`, or else `undefined`.
    pub screener: Value,
    /// `value` if that has `onApproval`, or else `undefined`.
    pub approver: Value,
}

impl RunOptions {
    pub fn read(value: Value, configured_concurrency: Value) -> Result<Self> {
        let [concurrency, signal, execution_id, state_checkpoint, approvals, user, hooks @ ..] =
            value.fields([
                "concurrency",
                "signal",
                "executionId",
                "stateCheckpoint",
                "approvals",
                "user",
                "onGraph",
                "onBoundary",
                "beforeNode",
                "onApproval",
            ])?;
        let [watches_graphs, watches_boundaries, screens, approves] =
            hooks.map(|it| it.is_truthy());
        Ok(Self {
            concurrency,
            configured_concurrency,
            signal: Signal(signal),
            execution_id,
            state_checkpoint,
            approvals,
            user: user_of(&user)?,
            watches_graphs,
            watches_boundaries,
            screener: screens.then_some(&value).into(),
            approver: approves.then_some(&value).into(),
            value,
        })
    }
}

/// An empty name, or `null`, would put the threads of all such users together.
pub fn user_of(option: &Value) -> Result<Text> {
    let invalid = || Error::of("TypeError", "user must be a nonempty string, or be left out");
    option.defined().map_or(Ok(Text::default()), |it| it.as_nonblank().ok_or_else(invalid))
}
