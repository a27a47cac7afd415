//! The conductor of one Graph run. Every Graph goes through it, in code or in `agent.json`.
//!
//! It starts each call as soon as the ready queue allows. Plain, streamed, checkpointed, stored
//! and replayed runs differ only in their [`Recorder`], which hears of each call and may know its
//! answer. After the first failure no call is admitted, and those that have begun are waited for.

mod call;
mod ports;
mod ready;
pub mod waves;

use std::cell::RefCell;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

pub use self::call::{Failure, Reach};
pub use self::ports::*;
use self::ready::{Admitted, ReadyCalls};
use super::schedule::{Schedule, TaskId};
use crate::error::{Error, Result};
use crate::value::{Signal, Value};

pub struct Conductor<'a, D> {
    pub tasks: &'a dyn Tasks,
    pub dispatch: &'a D,
    pub recorder: Option<&'a dyn Recorder>,
    pub signal: &'a Signal,
    /// The run's options if they have `onApproval`, or else `undefined`.
    pub approver: &'a Value,
    pub first_error: RefCell<Option<Error>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GraphEnd {
    Finished,
    /// What has not finished waits for a decision, or depends on a call that does.
    Waiting,
}

/// What became of one call.
enum Outcome {
    Called(Value),
    /// An output that no Worker made just now.
    Given(Value),
    Skipped,
    Waiting,
}

impl<D: Dispatch> Conductor<'_, D> {
    pub async fn run(&self, schedule: Schedule) -> Result<GraphEnd> {
        let waves = self.recorder.and_then(Recorder::waves);
        let mut ready = ReadyCalls::new(schedule);
        let mut running = FuturesUnordered::new();
        let mut end = GraphEnd::Finished;
        loop {
            let is_between_waves = waves.is_some() && running.is_empty();
            if (waves.is_none() || is_between_waves) && !self.has_failed() {
                self.admit(&mut ready);
                if let Some(waves) = waves.filter(|_| !ready.calls.is_empty())
                    && !waves.announce(&ready.calls).await?
                {
                    return Ok(GraphEnd::Waiting);
                }
                let start = |call| self.perform(call).map(move |outcome| (call, outcome));
                running.extend(ready.calls.drain(..).map(start));
            }
            let Some((call, outcome)) = running.next().await else { break };
            if matches!(outcome, Ok(Outcome::Waiting)) {
                end = GraphEnd::Waiting;
            }
            if let Err(error) = outcome.and_then(|it| self.take_in(call, it, &mut ready)) {
                self.fail(error);
            }
            if let Some(waves) = waves.filter(|_| running.is_empty()) {
                waves.confirm().await?;
                if end == GraphEnd::Waiting {
                    break;
                }
            }
        }
        self.first_error.take().map_or_else(|| self.signal.check(), Err).map(|()| end)
    }

    /// Moves all that may start now to `ready.calls`.
    fn admit(&self, ready: &mut ReadyCalls) {
        let waves = self.recorder.and_then(Recorder::waves);
        let restored = |call| waves?.restored(call);
        while let Some(admitted) = ready.admit(|task| self.tasks.fan_out(task), restored) {
            if let Admitted::Gathered(task, list) = admitted
                && let Err(error) = self.gather(task, list, ready)
            {
                return self.fail(error);
            }
        }
    }

    fn take_in(&self, call: CallId, outcome: Outcome, ready: &mut ReadyCalls) -> Result<()> {
        let was_called = matches!(outcome, Outcome::Called(_));
        let output = match outcome {
            Outcome::Called(output) | Outcome::Given(output) => Some(output),
            Outcome::Skipped => None,
            Outcome::Waiting => return Ok(ready.set_aside(call)),
        };
        let Some(element) = call.element else {
            output.map_or(Ok(()), |output| self.tasks.keep(call.task, output, was_called))?;
            return Ok(ready.finish(call.task));
        };
        let list = ready.finish_element(call.task, element, output.unwrap_or_default());
        list.map_or(Ok(()), |list| self.gather(call.task, list, ready))
    }

    /// Ends a task whose output is the `list` of those of its elements.
    fn gather(&self, task: TaskId, list: Value, ready: &mut ReadyCalls) -> Result<()> {
        if let Some(waves) = self.recorder.and_then(Recorder::waves) {
            waves.gathered(task)?;
        }
        self.tasks.keep(task, list, false).map(|()| ready.finish(task))
    }

    fn fail(&self, error: Error) {
        if !self.has_failed() {
            self.first_error.replace(Some(error));
            self.dispatch.end_pauses();
        }
    }

    fn has_failed(&self) -> bool {
        self.first_error.borrow().is_some()
    }
}
