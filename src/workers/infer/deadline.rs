//! The port to `js/deadline.ts`, which holds a call's timer and its derived signal.

use crate::error::{Error, Result};
use crate::value::{Pending, Value};

pub struct Deadline(pub Value);

impl Deadline {
    /// Starts the clock and follows the caller's signal. Fails if that is aborted already.
    pub fn start(&self, timeout_ms: i64, message: &str) -> Result<()> {
        self.0.call_method("start", &[timeout_ms.into(), message.into()]).map(drop)
    }

    /// [`Deadline::start`], with a clock that each event of a provider's stream sets back.
    pub fn start_renewable(&self, timeout_ms: i64, message: &str) -> Result<()> {
        self.0.call_method("start", &[timeout_ms.into(), message.into(), true.into()]).map(drop)
    }

    /// Fails with the reason of the abort, once there has been one.
    pub fn check(&self) -> Result<()> {
        self.0.call_method("check", &[]).map(drop)
    }

    /// The reason of the abort, once there has been one.
    pub fn abort_reason(&self) -> Option<Error> {
        self.check().err()
    }

    /// `await target[method](input, { signal })`, begun a microtask later and given up on abort.
    pub fn invoke(&self, target: Value, method: &str, input: Value) -> Pending {
        self.0.call_method_async("invoke", &[target, method.into(), input])
    }
}
