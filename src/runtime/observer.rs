//! Execution events.

use crate::error::Result;
use crate::value::Value;

/// The Runtime's `reportExecution`, or `undefined` when nobody observes it.
#[derive(Clone, Default)]
pub struct Observer(pub Value);

impl Observer {
    pub fn is_present(&self) -> bool {
        self.0.is_defined()
    }

    /// Reports an event of the type `kind`. Its fields are built only if somebody observes.
    pub fn report(&self, kind: &str, fields: impl FnOnce() -> Value) -> Result<()> {
        if self.is_present() {
            self.0.call(&[object! { "type" => kind }.spread(&fields())?])?;
        }
        Ok(())
    }
}
