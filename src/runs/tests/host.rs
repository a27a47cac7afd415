//! A host whose Workers write each effect into a ledger.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::world::World;
use crate::agent::Plan;
use crate::agent::run::AgentDispatch;
use crate::error::{Error, Result};
use crate::runtime::graph::{Approval, Attempt, Dispatch, Report};
use crate::value::{Text, Value, json};

/// A Graph run's `runId`, and a `nodeId`.
pub type Place = (Text, Text);

pub struct Effect {
    pub count: u32,
    pub output: Value,
    pub is_idempotent: bool,
}

pub struct ScriptedHost<'a> {
    world: &'a World,
    plan: Rc<Plan>,
    /// One call in so many fails.
    pub failure_odds: Cell<Option<u32>>,
    /// Called as a Worker is given a call.
    pub on_call: Box<dyn Fn(&Text) + 'a>,
    pub ledger: RefCell<HashMap<Place, Effect>>,
    graph: RefCell<(usize, Text)>,
}

impl<'a> ScriptedHost<'a> {
    pub fn new(world: &'a World, plan: &Rc<Plan>) -> Self {
        let (failure_odds, ledger, graph) = Default::default();
        Self { world, plan: plan.clone(), failure_odds, on_call: Box::new(|_| {}), ledger, graph }
    }

    fn fails(&self, receivers: u64) -> Result<(), Box<Report>> {
        if self.failure_odds.get().is_some_and(|odds| self.world.one_in(odds)) {
            return Err(Report { receivers, ..Report::unsent(Error::new("No reply")) }.into());
        }
        Ok(())
    }
}

impl Dispatch for ScriptedHost<'_> {
    /// Every tool needs approval. An output is a digest of the input, so a wrong one shows in the result.
    async fn call(
        &self,
        Attempt { call, input, approval, .. }: Attempt,
    ) -> Result<Value, Box<Report>> {
        let (graph, run_id) = self.graph.borrow().clone();
        let node_id = call.name(&self.plan.programs[graph].task_ids[call.task as usize]);
        (self.on_call)(&node_id);
        self.world.turn().await;
        self.fails(0)?;
        if approval == Some(Approval::Ask) {
            let refused = Report::unsent(Error::new("Needs approval"));
            return Err(Report {
                receivers: 1,
                was_refused: true,
                needs_approval: true,
                ..refused
            }
            .into());
        }
        self.fails(1)?;
        let output = Value::from(json::sha256_hex(&json::stringify(&input).unwrap().unwrap()));
        let is_idempotent = self.plan.invocation(graph, call.task).is_idempotent;
        let effect = Effect { count: 0, output: output.clone(), is_idempotent };
        self.ledger.borrow_mut().entry((run_id, node_id)).or_insert(effect).count += 1;
        self.world.turn().await;
        self.fails(1).map(|()| output)
    }

    async fn pause(&self, _: f64) {
        self.world.turn().await;
    }
}

impl AgentDispatch for ScriptedHost<'_> {
    fn begin_graph(&self, graph: usize, [run_id, _]: &[Value; 2], _: &Text) -> Result<()> {
        self.graph.replace((graph, run_id.to_js_string()?));
        Ok(())
    }
}
