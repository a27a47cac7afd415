//! A thread that owns a connection, and runs operations on it one at a time, in call order.

use std::cell::RefCell;
use std::sync::mpsc;

use tokio::sync::{oneshot, watch};

use super::failure::Outcome;
use crate::backends::Io;
use crate::error::{Error, Result};
use crate::log;

/// Room for reading JSON that nests as deeply as the core allows.
const STACK_BYTES: usize = 8 << 20;

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

/// `S` is the connection, with whatever a store keeps beside it.
pub struct Database<S> {
    io: Io,
    jobs: RefCell<Option<mpsc::Sender<Job<S>>>>,
    /// Its sender is dropped once `S` has been.
    running: watch::Receiver<()>,
}

/// The use of a [`Database`] for one call, which may take several operations. Closing waits for it.
pub struct Session<S> {
    io: Io,
    jobs: mpsc::Sender<Job<S>>,
}

impl<S: Send + 'static> Database<S> {
    pub fn start(io: Io, mut state: S) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<S>>();
        let (alive, running) = watch::channel(());
        let serve = move || {
            queue.into_iter().for_each(|job| job(&mut state));
            drop(state);
            drop(alive);
        };
        let thread = std::thread::Builder::new().name("ditto-sqlite".into());
        (thread.stack_size(STACK_BYTES).spawn(serve))
            .map_err(|error| Error::new(format!("Cannot start the SQLite thread: {error}")))?;
        Ok(Self { io, jobs: RefCell::new(Some(jobs)), running })
    }

    pub fn session(&self) -> Result<Session<S>> {
        let jobs = self.jobs.borrow().clone();
        let jobs = jobs.ok_or_else(|| Error::new("The SQLite database is closed"))?;
        Ok(Session { io: self.io.clone(), jobs })
    }

    /// Refuses new sessions, and ends when the others have and the file is closed.
    pub async fn close(&self) -> Result<()> {
        self.jobs.take();
        let mut running = self.running.clone();
        self.io.run(async move { while running.changed().await.is_ok() {} }).await
    }
}

impl<S> Session<S> {
    pub fn io(&self) -> &Io {
        &self.io
    }

    /// Takes its place in the queue when first polled, and then runs whether or not it is awaited.
    pub async fn run<T: Send + 'static>(
        &self,
        operation: &'static str,
        work: impl FnOnce(&mut S) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, mut outcome) = oneshot::channel();
        let (ticket, ended) = self.io.expect_work();
        // If the thread is gone, the job is dropped with `reply`, which is noticed below.
        let _undelivered = self.jobs.send(Box::new(move |state| {
            let _unwanted = reply.send(work(state));
            drop(ticket);
        }));
        let answer = async {
            ended.await?;
            let panicked = |_| Error::new("Internal Ditto error: SQLite's thread panicked");
            Ok(outcome.try_recv().map_err(panicked)??)
        };
        log::backend_call("sqlite", operation, answer).await
    }
}
