//! Checkpoints that say anything at all, under a digest that matches.

use std::rc::Rc;

use crate::agent::Plan;
use crate::agent::compile::compile;
use crate::checkpoint::{Envelope, Json};
use crate::echo;
use crate::error::Result;
use crate::runtime::observer::Observer;
use crate::runtime::reconcile::reconcile_graph;
use crate::value::{Value, json};

thread_local! {
    /// An Agent, and the first save of its run.
    static RUN: (Rc<Plan>, Value) = {
        let source = json::parse(include_str!("../seeds/definition/graphs.json")).unwrap();
        let plan = Rc::new(compile(&source).unwrap());
        let (outcome, saves) = echo::run(&plan, Value::Undefined);
        outcome.expect("the seed runs to its end");
        (plan, saves[0].clone())
    };
}

/// `changes` has fields for the state of the `agent` and of its `graph`, and perhaps `resolutions`.
pub fn check(changes: &Value) {
    RUN.with(|(plan, first_save)| drop(resume(plan, first_save, changes)));
}

fn resume(plan: &Rc<Plan>, save: &Value, changes: &Value) -> Result<Value> {
    let [agent, graph, resolutions] = changes.fields(["agent", "graph", "resolutions"])?;
    let mut graph = resealed(&save.get("state")?.get("graphCheckpoint")?, &graph)?;
    if resolutions.is_defined() {
        graph = reconcile_graph(&graph, &resolutions, &Observer::default())?;
    }
    let agent = object! { "graphCheckpoint" => graph }.spread(&agent)?;
    echo::run(plan, resealed(save, &agent)?).0
}

fn resealed(checkpoint: &Value, changes: &Value) -> Result<Value> {
    let [scope, version, state] = checkpoint.fields(["scope", "version", "state"])?;
    let state = state.spread(changes)?;
    let sealed = Envelope::seal(&scope, &version, || Json::capture(&state))?.to_value();
    let stored = json::parse(&json::stringify(&sealed)?.unwrap()).unwrap();
    assert!(Envelope::open(&stored, &scope, &version).is_ok(), "JSON text keeps the digest");
    Ok(stored)
}
