//! The claim on one run, and the writes made under it.
//!
//! Writes are committed in order. One transaction takes all that wait, so calls that start together
//! wait for the disk once.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;

use super::{State, Survives, refusal, tables};
use crate::backends::sqlite::database::Session;
use crate::backends::sqlite::failure::{Failure, Outcome};
use crate::error::Result;

/// It is given the run's key.
type Write = Box<dyn FnOnce(&Connection, i64) -> Outcome<()> + Send>;

pub struct Writer {
    session: Session<State>,
    claim: Arc<Claim>,
    /// Out of the other thread's reach until a flush, so they are committed together or not at all.
    staged: RefCell<Vec<Write>>,
}

struct Claim {
    id: String,
    run: i64,
    holder: i64,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    writes: Vec<Write>,
    survives: Survives,
    /// Once a write is lost, so are all that follow: the file never has a gap.
    failure: Option<Failure>,
}

impl Writer {
    /// Claims the run `id`, and has `read` look at it as it then is.
    pub async fn claim<T: Send + 'static>(
        session: Session<State>,
        id: String,
        read: impl FnOnce(&Connection, i64) -> Outcome<T> + Send + 'static,
    ) -> Result<(Self, T)> {
        let work = move |state: &mut State| {
            state.holder.free_orphans(&state.connection)?;
            let holder = state.holder.take()?;
            let claimed = state.write(Survives::Crash, |connection| {
                let run = tables::find(connection, &id)?;
                if !tables::claim(connection, run, holder)? {
                    return Err(refusal("RUN_BUSY", format!("Run {id} is already running")));
                }
                Ok((run, read(connection, run)?))
            });
            let (run, found) = claimed.inspect_err(|_| state.holder.let_go())?;
            Ok((Claim { id, run, holder, queue: Mutex::default() }, found))
        };
        let (claim, found) = session.run("claim", work).await?;
        Ok((Self { session, claim: claim.into(), staged: RefCell::default() }, found))
    }

    pub fn stage(&self, write: impl FnOnce(&Connection, i64) -> Outcome<()> + Send + 'static) {
        self.staged.borrow_mut().push(Box::new(write));
    }

    pub async fn flush(&self, survives: Survives) -> Result<()> {
        let claim = self.hand_over(survives);
        self.session.run("record", move |state| claim.commit(state)).await
    }

    /// Flushes, and gives up the claim even if that fails.
    pub async fn release(&self) -> Result<()> {
        self.stage(tables::unclaim);
        let claim = self.hand_over(Survives::PowerCut);
        let work = move |state: &mut State| {
            let outcome = claim.commit(state);
            if outcome.is_err() {
                // If this fails too, the run is freed along with the holder's lock.
                let _failed = tables::interrupt(&state.connection, claim.holder, Some(claim.run));
            }
            state.holder.let_go();
            outcome
        };
        self.session.run("release", work).await
    }

    fn hand_over(&self, survives: Survives) -> Arc<Claim> {
        let mut queue = self.claim.queue();
        queue.writes.extend(self.staged.take());
        queue.survives = queue.survives.max(survives);
        self.claim.clone()
    }
}

impl Claim {
    fn commit(&self, state: &mut State) -> Outcome<()> {
        let Queue { writes, survives, failure } = std::mem::take(&mut *self.queue());
        let outcome = match failure {
            Some(failure) => Err(failure),
            None if writes.is_empty() => Ok(()),
            None => state.write(survives, |connection| {
                // Only if somebody has deleted the holder's file.
                if !tables::is_held_by(connection, self.run, self.holder)? {
                    return Err(refusal("RUN_BUSY", format!("Run {} was taken over", self.id)));
                }
                writes.into_iter().try_for_each(|write| write(connection, self.run))
            }),
        };
        self.queue().failure = outcome.clone().err();
        outcome
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
