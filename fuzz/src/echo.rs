//! Runs an Agent without Node.js, on a Worker that gives its input back.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;

use crate::agent::Plan;
use crate::agent::run::{AgentDispatch, AgentRun, RunOptions};
use crate::error::{Result, ensure};
use crate::runtime::graph::{Attempt, Dispatch, Report};
use crate::runtime::observer::Observer;
use crate::value::{Function, Value};

/// A valid definition may loop for ever, and should not take the fuzzer's time.
const MAX_SAVES: usize = 60;

/// Gives the outcome and the saves.
pub fn run(plan: &Rc<Plan>, resume: Value) -> (Result<Value>, Vec<Value>) {
    let saves = Rc::new(RefCell::new(Vec::new()));
    let saved = saves.clone();
    let save = Function::new(move |[checkpoint]| {
        saved.borrow_mut().push(checkpoint);
        ensure(saved.borrow().len() < MAX_SAVES, "enough")
    });
    let saved = object! { "id" => "job", "version" => "v1", "save" => save, "resume" => resume };
    let options =
        RunOptions::read(object! { "stateCheckpoint" => saved }, Value::Undefined).unwrap();
    let agent = AgentRun { plan: plan.clone(), dispatch: &Echo, options: &options, lends_to: None };
    let outcome = agent.run(input(), &object! {}, &Observer::default()).now_or_never();
    (outcome.expect("nothing waits"), saves.take())
}

pub fn input() -> Value {
    object! { "n" => 2, "text" => "é", "list" => array![1, 2, 3] }
}

pub struct Echo;

impl Dispatch for Echo {
    async fn call(&self, attempt: Attempt) -> Result<Value, Box<Report>> {
        Ok(attempt.input)
    }
}

impl AgentDispatch for Echo {}
