//! Definitions and their expressions: compiled, diagnosed and run.

use std::rc::Rc;

use crate::agent::Plan;
use crate::agent::compile::{compile, problems};
use crate::agent::diagnostic::to_diagnostic;
use crate::echo;
use crate::value::Value;

pub fn check(source: &Value) {
    let compiled = compile(source);
    let problems = problems(source);
    let diagnostic = |error| to_diagnostic(error).expect("every problem has a place");
    let summary = |error| diagnostic(error).fields(["code", "path", "message"]).unwrap();
    assert_eq!(
        compiled.as_ref().err().cloned().map(summary),
        problems.first().cloned().map(summary)
    );
    problems.into_iter().map(diagnostic).for_each(drop);
    // Each save lists every finished leaf, so a large plan is slow without being wrong.
    let is_small = |plan: &Plan| plan.programs.iter().all(|it| it.leaves.len() < 200);
    if let Some(plan) = compiled.ok().filter(is_small) {
        drop(echo::run(&Rc::new(plan), Value::Undefined));
    }
}
