//! The writes to a run that this process holds.
//!
//! Entries are staged at once and appended in order, one batch at a time. A batch takes all that was
//! staged while the last was on its way, so the end of one call and the start of the next share a
//! sync. Once a write is lost, so are all that follow: a journal never has a gap.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Poll, Waker};

use super::entry::Entry;
use super::events::Listener;
use super::header::Status;
use super::staging::Staging;
use super::storage::{Appended, Holding, RunKey, Storage};
use super::{now, refusal};
use crate::error::{Error, Result};

pub struct Writer<'a> {
    storage: &'a dyn Storage,
    run: RunKey,
    pub staging: RefCell<Staging>,
    /// How many entries are on disk.
    synced: Cell<u64>,
    failure: RefCell<Option<Error>>,
    /// As of the last append.
    is_cancelled: Cell<bool>,
    listener: Option<Listener<'a>>,
    waiting: RefCell<Vec<Waker>>,
}

impl<'a> Writer<'a> {
    pub fn new(
        storage: &'a dyn Storage,
        run: RunKey,
        staging: Staging,
        listener: Option<Listener<'a>>,
    ) -> Self {
        let (synced, staging) = (staging.entry_count.into(), staging.into());
        let (failure, is_cancelled, waiting) = Default::default();
        Self { storage, run, staging, synced, failure, is_cancelled, listener, waiting }
    }

    pub fn stage(&self, entry: Entry) {
        self.listener.as_ref().inspect(|it| it.note(self.entry_count(), &entry));
        self.staging.borrow_mut().add(entry);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.get()
    }

    pub fn entry_count(&self) -> u64 {
        self.staging.borrow().entry_count
    }

    /// Waits until all that was staged so far is on disk. Only for the work of [`Writer::serve`].
    pub fn synced(&self) -> impl Future<Output = Result<()>> {
        let count = self.entry_count();
        poll_fn(move |context| {
            if let Some(failure) = self.failure.borrow().clone() {
                return Poll::Ready(Err(failure));
            }
            if self.synced.get() >= count {
                return Poll::Ready(Ok(()));
            }
            self.waiting.borrow_mut().push(context.waker().clone());
            Poll::Pending
        })
    }

    /// Does `work`, and appends what that has staged whenever it has to wait.
    pub async fn serve<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, mut outcome) = (pin!(work), None);
        let mut append = pin!(None);
        poll_fn(|context| {
            loop {
                if append
                    .as_mut()
                    .as_pin_mut()
                    .is_some_and(|it| Future::poll(it, context).is_ready())
                {
                    append.set(None);
                    self.waiting.take().into_iter().for_each(Waker::wake);
                }
                if outcome.is_none()
                    && let Poll::Ready(done) = work.as_mut().poll(context)
                {
                    outcome = Some(done);
                }
                let has_more =
                    self.staging.borrow().has_entries() && self.failure.borrow().is_none();
                match (append.is_some(), outcome.is_some()) {
                    (false, true) => return Poll::Ready(outcome.take().expect("it is there")),
                    // If the holder dies, that is how it leaves the run.
                    (false, false) if has_more => {
                        append.set(Some(self.append(
                            Status::Interrupted,
                            now() as i64,
                            Holding::Keep,
                        )));
                    }
                    _ => return Poll::Pending,
                }
            }
        })
        .await
    }

    /// Appends the rest, and gives up the run even if that fails.
    pub async fn release(&self, status: Status, updated_at: i64) -> Result<()> {
        if self.failure.borrow().is_none() {
            self.append(status, updated_at, Holding::Release).await;
        }
        let Some(failure) = self.failure.take() else { return Ok(()) };
        let _first_failure_counts = self.storage.abandon(self.run).await;
        Err(failure)
    }

    async fn append(&self, status: Status, updated_at: i64, then: Holding) {
        let batch = self.staging.borrow_mut().take_batch(status, updated_at);
        let count = batch.entry_count;
        let failure = match self.storage.append(self.run, batch, then).await {
            Ok(Appended::NotHeld) => {
                refusal("RUN_BUSY", "The run was taken over by another process")
            }
            Ok(appended) => {
                self.synced.set(count);
                self.is_cancelled.set(appended == Appended::DoneButCancelled);
                let Some(Err(thrown)) = self.listener.as_ref().map(|it| it.tell(count)) else {
                    return;
                };
                thrown
            }
            Err(error) => error,
        };
        self.failure.replace(Some(failure));
    }
}
