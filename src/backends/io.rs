//! The one way for native I/O to start, and to report back.
//!
//! Work runs on tokio and sees only data that it owns. Its result travels by a channel, and the
//! host is told no more than that it has ended. The task that waits is resumed by a promise, like
//! any other, and so in its own async context.

use std::num::NonZero;
use std::rc::Rc;
use std::sync::OnceLock;

use futures_util::future::{AbortHandle, Abortable};
use tokio::runtime::{Builder, Runtime};
use tracing::Instrument;

use crate::error::{Error, Result};
use crate::value::{Host, Pending, Signal, Value};

/// Starts work for the tasks of one scope. While any is unfinished, the process stays alive.
#[derive(Clone)]
pub struct Io {
    host: Rc<dyn Host>,
    signal: Signal,
}

impl Io {
    /// `object` is any object that the host passed to the scope, such as the options.
    pub fn of(object: &Value) -> Result<Self> {
        let Value::Host(handle) = object else {
            return Err(Error::of("TypeError", "Options must be an object"));
        };
        Ok(Self { host: handle.host().clone(), signal: Signal::default() })
    }

    /// Makes each wait fail with the reason of `signal` as soon as that is aborted.
    pub fn until(&self, signal: Signal) -> Self {
        Self { host: self.host.clone(), signal }
    }

    /// Runs `work` on an I/O thread. Ending the wait early drops `work` where it stands.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        self.signal.check()?;
        let (ticket, ended) = self.expect_work();
        let (sender, mut receiver) = tokio::sync::oneshot::channel();
        let task = async move {
            let _unwanted = sender.send(work.await);
            drop(ticket);
        };
        let _cancel = self.spawn(task.in_current_span())?;
        ended.await?;
        receiver.try_recv().map_err(|_| panicked())
    }

    /// A ticket for another thread to drop, and the wait that this ends.
    pub(super) fn expect_work(&self) -> (Box<dyn Send>, Pending) {
        self.host.clone().expect_work(&self.signal)
    }

    /// Starts work that reports by a ticket of its own, and that stops when its owner is dropped.
    pub(super) fn spawn(
        &self,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Result<CancelOnDrop> {
        let (runtime, (handle, registration)) = (runtime()?, AbortHandle::new_pair());
        let work = Abortable::new(Box::pin(work), registration);
        self.hand_over(move || drop(runtime.spawn(work)))?;
        Ok(CancelOnDrop(handle))
    }

    /// Has `send` pass work to another thread. What runs start in step is passed on together, in
    /// order, and so shares one wake-up of that thread, one write to Redis or one commit.
    pub(super) fn hand_over(&self, send: impl FnOnce() + 'static) -> Result<()> {
        self.host.soon(Box::new(send))
    }
}

pub(super) struct CancelOnDrop(AbortHandle);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn panicked() -> Error {
    Error::new("Internal Ditto error: a backend panicked")
}

/// The threads hold nothing of any JavaScript environment, so all of those can share them.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let started = RUNTIME.get_or_init(|| {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = (cores / 2).clamp(1, 4);
        Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("ditto-io")
            .enable_all()
            .build()
    });
    started.as_ref().map_err(|error| Error::new(format!("Cannot start native I/O: {error}")))
}
