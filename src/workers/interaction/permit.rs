//! What a run lets one call do about tools that need approval, and how far the call then got.
//!
//! The guard is here, with the tools, so it holds however the Worker is wrapped and wherever it
//! runs. The conductor asks for the approval, and tells from the marks whether a call ever began.

use crate::error::{Error, Result};
use crate::runtime::graph::{APPROVAL_REQUIRED, Approval};
use crate::value::Value;

/// The `Permit` of `js/runtime/permit.ts`, or `undefined` for a call that the host's code picked.
pub struct Permit(pub Value);

impl Permit {
    /// Takes in the outcome of the checks that come before any effect.
    pub fn admit<T>(&self, checked: Result<T>) -> Result<T> {
        let admitted = checked.map_err(|error| self.refuse(error))?;
        self.mark("begin").map(|()| admitted)
    }

    /// Notes that the call fails with `error` and has had no effect.
    pub fn refuse(&self, error: Error) -> Error {
        self.mark("refuse").err().unwrap_or(error)
    }

    fn mark(&self, method: &str) -> Result<()> {
        self.0.defined().map_or(Ok(()), |permit| permit.call_method(method, &[]).map(drop))
    }

    /// Whether a tool that needs approval would be stopped.
    pub fn is_guarded(&self) -> Result<bool> {
        Ok(self.0.is_defined() && self.approval()? != Some(Approval::Granted))
    }

    /// Once a tool runs, any further call under its permit is that tool's own.
    fn approval(&self) -> Result<Option<Approval>> {
        let [approval, has_begun] = self.0.fields(["approval", "hasBegun"])?;
        let approval = approval.as_integer().and_then(|it| Approval::from_repr(it as usize));
        Ok(approval.filter(|_| !has_begun.is_truthy()))
    }

    /// Fails unless a tool that needs approval may run.
    pub fn require_approval(&self, tool: &Value) -> Result<()> {
        if self.0.is_undefined() {
            return Ok(());
        }
        let advice = match self.approval()? {
            Some(Approval::Granted) => return Ok(()),
            Some(Approval::Ask) => self.mark("askForApproval").map(|()| "")?,
            _ => ", so only a Node of a Graph may call it",
        };
        let problem = format!("The tool {} needs approval{advice}", tool.to_js_string()?);
        Err(Error::coded("Error", APPROVAL_REQUIRED, problem))
    }

    /// Whether the run would still record an answer that comes after it was aborted.
    pub fn wants_late_output(&self) -> Result<bool> {
        Ok(self.0.get("graceMs")?.is_defined())
    }
}
