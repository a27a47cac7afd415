//! Decisions about waiting calls. Each answers one call, for the run's whole life.
//!
//! The first call to wait under a `nodeId` has that as its id, and later ones have `<nodeId>@2` and
//! so on. So an answer that comes twice, or late, can never reach a call that nobody was shown.

use std::collections::HashMap;

use super::entry::Entry;
use super::iteration::{CallState, Iteration, RecordedCall};
use super::{invalid, now, refusal};
use crate::error::Result;
use crate::runtime::recovery::Decision;
use crate::value::{Object, Text, Value};

/// By `nodeId`, how many decisions a run has had.
#[derive(Clone, Default)]
pub struct Decided(Object);

impl Decided {
    pub fn read(counts: &Value) -> Result<Self> {
        Ok(Self(counts.entries()?.map(|it| (*it).clone()).unwrap_or_default()))
    }

    pub fn write(&self) -> Value {
        self.0.clone().into()
    }

    /// The id of the call that waits under `node_id` now, or that will next.
    pub fn waiting_id(&self, node_id: &Text) -> Text {
        id_of(node_id, self.count(node_id) + 1)
    }

    /// The `PendingNodeCall`.
    pub fn pending(&self, node_id: &Text, node: &Text, input: &Value) -> Value {
        object! { "id" => self.waiting_id(node_id), "node" => node, "input" =>? input }
    }

    pub fn ids(&self) -> impl Iterator<Item = Text> {
        self.0.keys().flat_map(|node_id| (1..=self.count(node_id)).map(|turn| id_of(node_id, turn)))
    }

    pub fn decide(&mut self, call: &RecordedCall, decision: Decision) -> Entry {
        let (node_id, input) = (&call.name.node_id, call.input.clone());
        let id = self.waiting_id(node_id);
        self.0.insert(node_id, self.count(node_id) + 1);
        Entry::Decided { call: call.name.clone(), at: now(), id, input, decision }
    }

    /// The entries for the `approvals` and `resolutions` of `options`. If one is refused, all are.
    pub fn take(&mut self, options: &Value, last: &Iteration) -> Result<Vec<Entry>> {
        let waiting = last.calls.values().filter(|call| call.is_waiting());
        let waiting: HashMap<_, _> =
            waiting.map(|call| (self.waiting_id(&call.name.node_id), call)).collect();
        let (mut fresh, mut late, mut is_contradicted) = (Vec::new(), Vec::new(), false);
        for (option, state) in
            [("resolutions", CallState::Uncertain), ("approvals", CallState::Suspended)]
        {
            let read = |id: &Text, call: &RecordedCall, answer: &Value| match state {
                CallState::Uncertain => Decision::of_resolution(id, answer),
                _ => {
                    let pending =
                        object! { "id" => id, "node" => &call.name.node, "input" => &call.input };
                    Decision::of_approval(&pending, answer)
                }
            };
            let Some(answers) = options.get(option)?.present().cloned() else { continue };
            let answers = answers.entries()?;
            let answers = answers.ok_or_else(|| invalid(format!("{option} must be an object")))?;
            for (id, answer) in answers.iter().filter(|(_, answer)| answer.is_defined()) {
                if self.has(id) {
                    let stored = last.decisions.get(id);
                    let is_repeat = |(call, stored): &(RecordedCall, Decision)| {
                        read(id, call, answer).is_ok_and(|it| it == *stored)
                    };
                    is_contradicted |= !stored.is_some_and(is_repeat);
                    late.push(id.to_string());
                } else if let Some(&call) = waiting.get(id).filter(|call| call.state() == state) {
                    fresh.push((call, read(id, call, answer)?));
                } else if state == CallState::Uncertain {
                    return Err(invalid(format!("The call {id} is not uncertain")));
                }
            }
        }
        // A host that sends all its answers so far, with a new one among them, is not mistaken.
        if !late.is_empty() && (fresh.is_empty() || is_contradicted) {
            let problem = format!("Nothing was changed: {} had been decided", late.join(", "));
            return Err(refusal("ALREADY_DECIDED", problem));
        }
        Ok(fresh.into_iter().map(|(call, decision)| self.decide(call, decision)).collect())
    }

    fn has(&self, id: &str) -> bool {
        let numbered = id.rsplit_once('@').and_then(|(id, turn)| Some((id, turn.parse().ok()?)));
        let (node_id, turn) = numbered.unwrap_or((id, 1));
        (1..=self.count(node_id)).contains(&turn)
    }

    fn count(&self, node_id: &str) -> u64 {
        self.0.get(node_id).and_then(Value::as_positive).unwrap_or_default()
    }
}

fn id_of(node_id: &Text, turn: u64) -> Text {
    if turn == 1 { node_id.clone() } else { format!("{node_id}@{turn}").into() }
}
