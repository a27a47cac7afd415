//! An agent node whose model, tools and thread answer anything at all.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::agent::Plan;
use crate::agent::compile::compile;
use crate::agent::run::{AgentDispatch, AgentRun, RunOptions};
use crate::error::{Error, Result};
use crate::runtime::graph::{Attempt, Dispatch, Report};
use crate::runtime::observer::Observer;
use crate::value::{Value, json};
use crate::world::World;

const DEFINITION: &str = r#"{ "version": 1, "id": "a", "graphs": {
    "main": { "nodes": [{ "id": "chat", "kind": "agent", "model": ["first", "second"],
        "input": { "$ref": "input" }, "thread": "t", "maxSteps": 4, "contextWindow": 1000,
        "tools": ["find", "wiki/*", { "graph": "ask", "description": "Asks", "inputSchema": { "required": ["q"] } }] }] },
    "ask": { "nodes": [{ "id": "inner", "kind": "agent", "input": { "$ref": "input.q" } }] }
} }"#;

thread_local! {
    static PLAN: Rc<Plan> = compile(&json::parse(DEFINITION).unwrap()).unwrap().into();
}

/// `case` has the node's `input`, and the `outputs` of its calls in their order.
pub fn check(case: &Value) {
    let [input, outputs] = case.fields(["input", "outputs"]).unwrap();
    let outputs = outputs.items().unwrap().unwrap_or_default();
    // What a thread has is sent as it was stored.
    let has_turns = |it: &Value| it.get("output").and_then(|it| it.get("items")?.get("0"));
    let is_checked = outputs.iter().all(|it| has_turns(it).unwrap().is_undefined());
    let dispatch = &Scripted { outputs: VecDeque::from(outputs.to_vec()).into(), is_checked };
    let options = &RunOptions::read(Value::Undefined, Value::Undefined).unwrap();
    let agent = AgentRun { plan: PLAN.with(Rc::clone), dispatch, options, lends_to: None };
    drop(World::new(0).finish(agent.run(input, &object! {}, &Observer::default())));
}

struct Scripted {
    outputs: RefCell<VecDeque<Value>>,
    is_checked: bool,
}

impl Dispatch for Scripted {
    async fn call(&self, attempt: Attempt) -> Result<Value, Box<Report>> {
        if self.is_checked {
            assert_paired(&attempt.input.get("messages").unwrap()).unwrap();
        }
        let output = self.outputs.borrow_mut().pop_front();
        output.ok_or_else(|| Report::unsent(Error::new("No more")).into())
    }
}

impl AgentDispatch for Scripted {}

/// Each call is followed by its result, and each result follows its call.
fn assert_paired(messages: &Value) -> Result<()> {
    let mut open = VecDeque::new();
    for message in messages.items()?.unwrap_or_default().iter() {
        let [role, metadata] = message.fields(["role", "metadata"])?;
        let [id, calls] = metadata.fields(["actionRequestId", "actionRequests"])?;
        if role == "tool".into() {
            assert_eq!(open.pop_front(), Some(id), "in {messages:?}");
            continue;
        }
        assert!(open.is_empty(), "{open:?} have no result in {messages:?}");
        for call in calls.items()?.filter(|_| role == "assistant".into()).unwrap_or_default().iter()
        {
            open.push_back(call.get("id")?);
        }
    }
    assert!(open.is_empty(), "{open:?} have no result in {messages:?}");
    Ok(())
}
