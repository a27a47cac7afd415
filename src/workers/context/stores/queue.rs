//! The capacity of the operation queue. Its order is a chain of promises, which JavaScript holds.

use super::capacity;
use crate::error::Result;
use crate::value::Value;
use crate::workers::context::errors::coded;

pub fn max_pending(options: &Value) -> Result<u64> {
    capacity(&options.get("maxPending")?, 1024, "Invalid Context maxPending")
}

/// `pending` counts the running and the waiting operations of all scopes.
pub fn admit(pending: f64, max_pending: f64) -> Result<()> {
    if pending >= max_pending {
        return Err(coded("QUEUE_FULL", "Context queue capacity exceeded"));
    }
    Ok(())
}
