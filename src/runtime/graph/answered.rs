//! A Graph run that makes no call of its own. A replay has its answers from a journal, and a Graph
//! that is a tool from the run around it.

use futures_util::FutureExt;

use super::{Attempt, CallId, Dispatch, Failure, Later, Recalled, Recorder, Report, Reuse};
use crate::error::{Error, Result};
use crate::value::Value;

/// A recorder whose function gives each call's output, or nothing for one that must wait.
pub struct Answered<F>(pub F);

impl<F: AsyncFn(CallId) -> Result<Option<Value>>> Recorder for Answered<F> {
    fn recall(&self, call: CallId) -> Later<'_, Recalled> {
        async move { Ok(self.0(call).await?.map_or(Recalled::Waiting, Recalled::Output)) }
            .boxed_local()
    }

    fn begin(&self, _: CallId, _: u64, _: &Value) -> Later<'_, ()> {
        unreachable!("no call is attempted")
    }

    fn capture(&self, _: CallId, _: &Value) -> Result<Value> {
        unreachable!("no call is attempted")
    }

    fn finish(&self, _: CallId, _: &Value) -> Result<()> {
        unreachable!("no call is attempted")
    }

    fn fail(&self, _: CallId, _: &Failure) {}

    fn pass(&self, _: CallId, _: Result<&Reuse, &Error>) -> Result<()> {
        Ok(())
    }

    fn suspend(&self, _: CallId) -> Result<()> {
        unreachable!("no call is attempted")
    }
}

/// The host of such a run, without Workers or listeners.
pub struct Offline;

impl Dispatch for Offline {
    async fn call(&self, _: Attempt) -> Result<Value, Box<Report>> {
        unreachable!("no call is attempted")
    }
}
