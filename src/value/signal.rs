//! The host's `AbortSignal`.

use super::Value;
use crate::error::{Error, Result};

/// An `AbortSignal`, or `undefined` for work that cannot be cancelled.
#[derive(Clone, Debug, Default)]
pub struct Signal(pub Value);

impl Signal {
    /// Fails with the signal's own reason once it has been aborted.
    pub fn check(&self) -> Result<()> {
        if self.0.is_defined() && self.0.get("aborted")?.is_truthy() {
            return Err(Error::Thrown(self.0.get("reason")?));
        }
        Ok(())
    }
}
