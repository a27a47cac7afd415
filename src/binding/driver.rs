//! Runs the core's functions for JavaScript, and polls its `async fn`s on the JavaScript thread.
//!
//! A task is polled when it starts, and again whenever a promise that it waits for settles.
//! JavaScript attaches to that promise itself, so the task resumes in its own async context and
//! never on another task's stack. There is no executor and no other way to wake a task.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use napi::Env;
use napi_derive::napi;

use super::bridge::Bridge;
use super::exports;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::value::{Function, Operand, Pending, Started, Value};

/// The frame holds the result.
pub const RETURNED: i32 = 0;
/// The frame holds a value to be thrown as it is.
pub const THREW: i32 = 1;
/// The frame holds the class, message, code and detail of one of our errors.
const RAISED: i32 = 2;
/// The task waits, and there is no frame.
const SUSPENDED: i32 = 3;

/// The number by which [`call_export`] knows the export `name`.
#[napi(catch_unwind)]
fn find_export(env: Env, name: String) -> napi::Result<u32> {
    let missing = || napi::Error::from_reason(format!("The addon has no export {name}"));
    let bridge = Bridge::of(env)?;
    let mut found = bridge.exports.borrow_mut();
    found.push(exports::find(&name).ok_or_else(missing)?);
    Ok(found.len() as u32 - 1)
}

/// Calls an export in a new scope, with the arguments at `offset`.
pub fn call_export(bridge: &Rc<Bridge>, scope: i64, task: i64, export: usize, offset: u32) -> i32 {
    let function = bridge.exports.borrow()[export].clone();
    call(&Scope::new(bridge.clone(), scope), task, &function, offset)
}

/// Calls a function that `scope` handed out.
pub fn call_function(scope: &Scope, task: i64, function: usize, offset: u32) -> i32 {
    let function = scope.functions.borrow()[function].clone();
    call(scope, task, &function, offset)
}

/// Gives a task the outcome of one of its waits, and polls it.
pub fn settle(scope: &Scope, task: i64, wait: u32, status: i32, offset: u32) -> i32 {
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

fn call(scope: &Scope, task: i64, function: &Function, offset: u32) -> i32 {
    cross(scope, offset, || match function.start(scope) {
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
fn cross(scope: &Scope, offset: u32, work: impl FnOnce() -> Poll<Result<Value>>) -> i32 {
    scope.entered(offset, || {
        let outcome = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Poll::Pending) => return SUSPENDED,
            Ok(Poll::Ready(outcome)) => outcome,
            Err(_) => Err(internal("the core panicked")),
        };
        // An answer can be too large to write; the error that says so is not.
        answer(scope, outcome).or_else(|error| answer(scope, Err(error))).unwrap_or(-1)
    })
}

fn answer(scope: &Scope, outcome: Result<Value>) -> Result<i32> {
    let (status, value) = match outcome {
        Ok(value) => (RETURNED, value),
        Err(Error::Thrown(value)) => (THREW, value),
        Err(Error::Raised(it)) => {
            (RAISED, array![it.class, &it.message, it.code.clone(), &it.detail])
        }
    };
    scope.write_frame(&[Operand::One(&value)]).map(|()| status)
}

/// An error that only a bug of ours can cause.
pub fn internal(problem: &str) -> Error {
    Error::new(format!("Internal Ditto error: {problem}"))
}
