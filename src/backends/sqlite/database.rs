//! A thread that owns a connection, and runs operations on it one at a time, in call order.

use std::cell::RefCell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use rusqlite::Connection;
use tokio::sync::{oneshot, watch};

use super::failure::Outcome;
use super::group::{self, Member};
use super::wipe::Wipe;
use crate::backends::Io;
use crate::error::{Error, Result};
use crate::telemetry::log;

/// Room for reading JSON that nests as deeply as the core allows.
const STACK_BYTES: usize = 8 << 20;

enum Job<S> {
    Alone(Box<dyn FnOnce(&mut S) + Send>),
    Grouped(Box<dyn Member>),
    Wipe(Reply<()>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// A write that replaces or removes text, which is wiped within a second or so.
    Overwrite,
}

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

impl<S: AsMut<Connection> + Send + 'static> Database<S> {
    pub fn start(io: Io, state: S) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<S>>();
        let (alive, running) = watch::channel(());
        let serve = move || {
            serve(&queue, state);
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

fn serve<S: AsMut<Connection>>(queue: &mpsc::Receiver<Job<S>>, mut state: S) {
    let (mut next, mut wipe) = (None, Wipe::default());
    while let Some(job) = next.take().or_else(|| receive(queue, &mut wipe, state.as_mut())) {
        let mut members = match job {
            Job::Grouped(first) => vec![first],
            Job::Alone(work) => {
                work(&mut state);
                continue;
            }
            Job::Wipe(reply) => {
                wipe.now(state.as_mut());
                reply.send(Ok(()));
                continue;
            }
        };
        // Only a write is joined, so that a read never waits for a lock on behalf of a later call.
        while members[0].access() != Access::Read && members.len() < group::MAX_MEMBERS {
            match queue.try_recv().ok() {
                Some(Job::Grouped(member)) => members.push(member),
                other => {
                    next = other;
                    break;
                }
            }
        }
        if members.iter().any(|member| member.access() == Access::Overwrite) {
            wipe.soon();
        }
        group::run(state.as_mut(), members);
    }
    if wipe.due.is_some() {
        wipe.now(state.as_mut());
    }
}

/// Waits for a job, and meanwhile wipes when that is due. `None` once the database is closed.
fn receive<J>(queue: &mpsc::Receiver<J>, wipe: &mut Wipe, connection: &Connection) -> Option<J> {
    while let Some(due) = wipe.due {
        match due.checked_duration_since(Instant::now()).map(|left| queue.recv_timeout(left)) {
            None | Some(Err(RecvTimeoutError::Timeout)) => wipe.now(connection),
            Some(received) => return received.ok(),
        }
    }
    queue.recv().ok()
}

impl<S: 'static> Session<S> {
    /// Takes its place in the queue when first polled, and runs from a microtask later on, whether
    /// or not it is awaited.
    pub async fn run<T: Send + 'static>(
        &self,
        operation: &'static str,
        work: impl FnOnce(&mut S) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let job = |reply: Reply<T>| Job::Alone(Box::new(move |state| reply.send(work(state))));
        self.submit(operation, job).await
    }

    /// Like [`Session::run`], in a transaction that the operations next to it in the queue may share.
    pub async fn transact<T: Send + 'static>(
        &self,
        operation: &'static str,
        access: Access,
        work: impl Fn(&Connection) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let job = |reply| Job::Grouped(Box::new(Grouped { access, work, result: None, reply }));
        self.submit(operation, job).await
    }

    /// Removes from the disk the text that earlier operations deleted. Await it after a deletion,
    /// before answering. If a long read elsewhere is in the way, it is tried again each second.
    pub async fn wipe(&self) -> Result<()> {
        self.submit("wipe", Job::Wipe).await
    }

    async fn submit<T>(
        &self,
        operation: &'static str,
        job: impl FnOnce(Reply<T>) -> Job<S>,
    ) -> Result<T> {
        let (sender, mut outcome) = oneshot::channel();
        let (ticket, ended) = self.io.expect_work();
        let (jobs, job) = (self.jobs.clone(), job(Reply { sender, _ticket: ticket }));
        // If the thread is gone, the job is dropped with its reply, which is noticed below.
        self.io.hand_over(move || drop(jobs.send(job)))?;
        let answer = async {
            ended.await?;
            let panicked = |_| Error::new("Internal Ditto error: SQLite's thread panicked");
            Ok(outcome.try_recv().map_err(panicked)??)
        };
        log::backend_call("sqlite", operation, answer).await
    }
}

struct Reply<T> {
    sender: oneshot::Sender<Outcome<T>>,
    /// Wakes the caller when it is dropped.
    _ticket: Box<dyn Send>,
}

impl<T> Reply<T> {
    fn send(self, outcome: Outcome<T>) {
        let _unwanted = self.sender.send(outcome);
    }
}

struct Grouped<F, T> {
    access: Access,
    work: F,
    result: Option<T>,
    reply: Reply<T>,
}

impl<T: Send, F: Fn(&Connection) -> Outcome<T> + Send> Member for Grouped<F, T> {
    fn access(&self) -> Access {
        self.access
    }

    fn attempt(&mut self, connection: &Connection) -> Outcome<()> {
        self.result = Some((self.work)(connection)?);
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Outcome<()>) {
        let Self { result, reply, .. } = *self;
        reply.send(committed.map(|()| result.expect("a commit follows an attempt")));
    }
}
