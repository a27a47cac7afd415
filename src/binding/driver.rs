//! Runs the core's functions for JavaScript, and polls its `async fn`s on the JavaScript thread.
//!
//! A task is polled when it starts, and again whenever a promise that it waits for settles.
//! JavaScript attaches to that promise itself, so the task resumes in its own async context and
//! never on another task's stack. There is no executor and no other way to wake a task.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use napi_derive::napi;
use strum::FromRepr;

use super::bridge::Bridge;
use super::export;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::value::{Pending, Started, Value};

/// How a crossing ended, in either direction. Shared with JavaScript.
#[derive(Clone, Copy, PartialEq, FromRepr)]
pub enum Status {
    /// The tape holds the result.
    Returned,
    /// It holds a value to be thrown as it is.
    Threw,
    /// It holds the class, message, code and detail of one of our errors.
    Raised,
    /// The task waits.
    Suspended,
    /// There was no stack or memory left to write an answer.
    Exhausted,
}

/// Calls an export in a new scope, with the arguments at `offset`.
pub fn call_export(
    bridge: &Rc<Bridge>,
    scope: i64,
    task: i64,
    number: usize,
    offset: u32,
) -> Status {
    let scope = Scope::new(bridge.clone(), scope);
    call(&scope, task, offset, || match export::find(number) {
        Some(start) => start(&*scope),
        None => Started::Finished(Err(internal(&format!("there is no export {number}")))),
    })
}

/// Calls a function that `scope` handed out.
pub fn call_function(scope: &Scope, task: i64, function: usize, offset: u32) -> Status {
    let function = scope.functions.borrow()[function].clone();
    call(scope, task, offset, || function.start(scope))
}

/// Gives a task the outcome of one of its waits, and polls it.
pub fn settle(scope: &Scope, task: i64, wait: u32, status: Status, offset: u32) -> Status {
    cross(scope, offset, || {
        scope.settle(wait, scope.read_outcome(status));
        let suspended = scope.tasks.borrow_mut().remove(&task);
        suspended.map_or(Poll::Pending, |future| poll(scope, task, future))
    })
}

/// Ends a scope, dropping any task that still waits.
pub fn release(bridge: &Bridge, scope: i64) {
    let released = bridge.scopes.borrow_mut().remove(&scope);
    released.inspect(|scope| scope.close());
}

/// Says which span of the log the crossings from now on belong to.
#[napi(catch_unwind)]
fn enter_span(span: i64) {
    crate::telemetry::log::enter(span);
}

fn call(scope: &Scope, task: i64, offset: u32, start: impl FnOnce() -> Started) -> Status {
    cross(scope, offset, || match start() {
        Started::Finished(outcome) => Poll::Ready(outcome),
        Started::Task(future) => poll(scope, task, future),
    })
}

/// The task is out of the table while it is polled, as its callbacks may re-enter the scope.
fn poll(scope: &Scope, task: i64, mut future: Pending) -> Poll<Result<Value>> {
    let progress = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    if progress.is_pending() {
        scope.retain();
        scope.tasks.borrow_mut().insert(task, future);
    }
    progress
}

/// Does the work of one crossing and writes its answer. A panic becomes an ordinary error.
fn cross(scope: &Scope, offset: u32, work: impl FnOnce() -> Poll<Result<Value>>) -> Status {
    scope.entered(offset, || {
        let outcome = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Poll::Pending) => {
                let told = scope.answer(&Value::Undefined);
                return told.map_or(Status::Exhausted, |()| Status::Suspended);
            }
            Ok(Poll::Ready(outcome)) => outcome,
            Err(_) => Err(internal("the core panicked")),
        };
        // An answer can be too large to write; the error that says so is not.
        answer(scope, outcome)
            .or_else(|error| answer(scope, Err(error)))
            .unwrap_or(Status::Exhausted)
    })
}

fn answer(scope: &Scope, outcome: Result<Value>) -> Result<Status> {
    let (status, value) = match outcome {
        Ok(value) => (Status::Returned, value),
        Err(Error::Thrown(value)) => (Status::Threw, value),
        Err(Error::Raised(it)) => (Status::Raised, it.fields()),
    };
    scope.answer(&value).map(|()| status)
}

/// An error that only a bug of ours can cause.
pub fn internal(problem: &str) -> Error {
    Error::new(format!("Internal Ditto error: {problem}"))
}
