//! The conductor of one Graph run. Every Graph goes through it, in code or in `agent.json`.
//!
//! It starts each call as soon as the ready queue allows. Plain, streamed, checkpointed, stored
//! and replayed runs differ only in their [`Recorder`], which hears of each call and may know its
//! answer. After the first failure no call is admitted, and those that have begun are waited for.

pub mod answered;
mod call;
pub mod composite;
mod ports;
mod ready;
mod running;
pub mod waves;

use std::cell::RefCell;

use futures_util::FutureExt;

pub use self::call::{Failure, Reach};
use self::composite::{Composed, Halt};
pub use self::ports::*;
pub use self::ready::{Admitted, ReadyCalls};
use self::running::Running;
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

impl Outcome {
    fn into_output(self) -> Result<Value, Halt> {
        match self {
            Self::Called(output) | Self::Given(output) => Ok(output),
            Self::Skipped => Ok(Value::Undefined),
            Self::Waiting => Err(Halt::Waiting),
        }
    }
}

impl<D: Dispatch> Conductor<'_, D> {
    pub async fn run(&self, schedule: Schedule) -> Result<GraphEnd> {
        let waves = self.recorder.and_then(Recorder::waves);
        let mut ready = ReadyCalls::new(schedule);
        let mut running = Running::default();
        let mut end = GraphEnd::Finished;
        loop {
            let is_between_waves = waves.is_some() && running.is_empty();
            if (waves.is_none() || is_between_waves) && !self.has_failed() {
                self.admit(&mut ready);
                if let Some(composed) = self.tasks.composed() {
                    self.step_composites(composed, &mut ready);
                }
                if let Some(waves) = waves.filter(|_| !ready.calls.is_empty())
                    && !waves.announce(&ready.calls).await?
                {
                    return Ok(GraphEnd::Waiting);
                }
                for call in ready.calls.drain(..) {
                    running.push(self.perform(call).map(move |outcome| (call, outcome)));
                }
            }
            let Some((call, outcome)) = running.next().await else { break };
            if matches!(outcome, Ok(Outcome::Waiting)) {
                end = GraphEnd::Waiting;
            }
            if let Some(composed) = self.tasks.composed().filter(|it| it.is_inner(call)) {
                match outcome {
                    // Its composite may wait for further calls. Their wave would take the place of
                    // this one, and the checkpoint would no longer list the call as uncertain.
                    Err(error) if waves.is_some() => self.fail(error),
                    outcome => composed.answer(
                        call,
                        outcome.map_err(Halt::CallFailed).and_then(Outcome::into_output),
                    ),
                }
            } else if let Err(error) = outcome.and_then(|it| self.take_in(call, it, &mut ready)) {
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

    /// Replaces the composites among `ready.calls` by the inner calls that may start now.
    fn step_composites(&self, composed: &Composed, ready: &mut ReadyCalls) {
        let waves = self.recorder.and_then(Recorder::waves);
        let (mut admitted, mut is_settled) = (Vec::new(), false);
        while !is_settled && !self.has_failed() {
            admitted.extend(ready.calls.drain(..).filter(|&call| !composed.begin(call)));
            let ended = composed.step();
            is_settled = ended.is_none();
            for call in composed.take_unstarted() {
                let restored = waves.and_then(|it| it.restored(call));
                is_settled &= restored.is_none();
                match restored {
                    Some(output) => composed.answer(call, Ok(output)),
                    None => admitted.extend(self.introduce(composed, call)),
                }
            }
            if let Some((call, ended)) = ended {
                let taken = self.conclude(call, ended).and_then(|it| self.take_in(call, it, ready));
                taken.map_or_else(|error| self.fail(error), |()| self.admit(ready));
            }
        }
        ready.calls = if self.has_failed() { Vec::new() } else { admitted };
    }

    fn introduce(&self, composed: &Composed, call: CallId) -> Option<CallId> {
        let inner = composed.submitted(call.task)?;
        let introduce = |(name, node)| self.dispatch.introduce(call.task, name, node, &inner);
        composed.describe(call.task).and_then(introduce).map_err(|error| self.fail(error)).ok()?;
        Some(call)
    }

    fn conclude(&self, composite: CallId, ended: Result<Value, Halt>) -> Result<Outcome> {
        match ended {
            Ok(output) => {
                let outcome = self.given(composite, output.clone())?;
                let waves = self.recorder.and_then(Recorder::waves);
                waves.map_or(Ok(()), |it| it.composed(composite, &output)).map(|()| outcome)
            }
            Err(Halt::Waiting) => Ok(Outcome::Waiting),
            Err(Halt::CallFailed(error)) => Err(error),
            Err(Halt::Failed(error)) => Err(self.dispatch.blame(composite, error, None)),
        }
    }

    fn take_in(&self, call: CallId, outcome: Outcome, ready: &mut ReadyCalls) -> Result<()> {
        let was_called = matches!(outcome, Outcome::Called(_));
        let output = match outcome {
            Outcome::Called(output) | Outcome::Given(output) => Some(output),
            Outcome::Skipped => None,
            Outcome::Waiting => {
                ready.set_aside(call);
                return Ok(());
            }
        };
        let Some(element) = call.element else {
            output.map_or(Ok(()), |output| self.tasks.keep(call.task, output, was_called))?;
            ready.finish(call.task);
            return Ok(());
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
