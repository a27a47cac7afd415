//! What a journal says from one boundary up to the next: where each call of one Graph stands.

use std::collections::{HashMap, HashSet};

use hashlink::LinkedHashMap;

use super::entry::{Boundary, CallName, Entry};
use super::reader::Reader;
use crate::error::Result;
use crate::runtime::recovery::{Decision, is_uncertain};
use crate::value::{Text, Value};

#[derive(Default)]
pub struct Iteration {
    /// The one that it begins with. The first has none.
    pub boundary: Option<Boundary>,
    /// The changes to the state at that boundary, in order.
    pub updates: Vec<Value>,
    pub has_left_boundary: bool,
    /// By `nodeId`, in the order of their latest attempts.
    pub calls: LinkedHashMap<Text, RecordedCall>,
    pub skipped: HashSet<Text>,
    /// By the id under which their calls waited, each with its call as it was then.
    pub decisions: HashMap<Text, (RecordedCall, Decision)>,
    /// The one that it ends with, unless it is the last.
    next_boundary: Option<Boundary>,
}

#[derive(Clone)]
pub struct RecordedCall {
    pub name: CallName,
    pub input: Value,
    /// Of its latest attempt, even if that then missed its `require`.
    pub output: Value,
    /// The input that an approval was given for.
    pub approved_input: Option<Value>,
    is_idempotent: bool,
    stage: Stage,
    /// Whether an attempt that failed may have had its effect, and nobody has said otherwise.
    has_failed_midway: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Idle,
    Started,
    Suspended,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallState {
    Finished,
    Suspended,
    Uncertain,
    /// It is idempotent and may have taken effect, so it is made again under the same key.
    Repeatable,
    Unmade,
}

impl RecordedCall {
    pub fn state(&self) -> CallState {
        let may_have_begun = self.has_failed_midway || self.stage == Stage::Started;
        match self.stage {
            Stage::Finished => CallState::Finished,
            Stage::Suspended => CallState::Suspended,
            _ if is_uncertain(may_have_begun, self.is_idempotent) => CallState::Uncertain,
            _ if may_have_begun => CallState::Repeatable,
            _ => CallState::Unmade,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state(), CallState::Suspended | CallState::Uncertain)
    }
}

impl Iteration {
    /// From the start of the journal, or from a boundary's entry. Its values are still packed.
    pub async fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Self::default().read_on(reader).await
    }

    pub fn is_last(&self) -> bool {
        self.next_boundary.is_none()
    }

    pub async fn read_next(&mut self, reader: &mut Reader<'_>) -> Result<Self> {
        Self { boundary: self.next_boundary.take(), ..Self::default() }.read_on(reader).await
    }

    /// The last of a run, whose `reader` stands at its boundary if it has one.
    pub async fn read_last(reader: &mut Reader<'_>) -> Result<Self> {
        let mut first = Self::read(reader).await?;
        if first.is_last() { Ok(first) } else { first.read_next(reader).await }
    }

    async fn read_on(mut self, reader: &mut Reader<'_>) -> Result<Self> {
        while self.is_last()
            && let Some((_, entry)) = reader.next().await?
        {
            self.apply(entry);
        }
        Ok(self)
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Started { call, input, is_idempotent, .. } => {
                let call = self.move_to_end(call, input);
                call.has_failed_midway |= call.stage == Stage::Started;
                (call.stage, call.is_idempotent) = (Stage::Started, is_idempotent);
            }
            Entry::Ended { call, output, error, has_begun, .. } => {
                let Some(call) = self.calls.get_mut(&call.node_id) else { return };
                call.stage = if error.is_defined() { Stage::Idle } else { Stage::Finished };
                call.has_failed_midway |= has_begun;
                call.output = output;
            }
            Entry::Passed { call, error, .. } => {
                self.skipped.extend(error.is_undefined().then_some(call.node_id));
            }
            Entry::Suspended { call, input, .. } => {
                let call = self.move_to_end(call, input);
                (call.stage, call.approved_input) = (Stage::Suspended, None);
            }
            Entry::Decided { call, id, input, decision, .. } => {
                let call = self.move_to_end(call, input);
                (call.stage, call.has_failed_midway) = (Stage::Idle, false);
                let shown = call.clone();
                match decision.clone() {
                    Decision::Approve => call.approved_input = Some(call.input.clone()),
                    Decision::Retry => {}
                    Decision::Output(it) => (call.stage, call.output) = (Stage::Finished, it),
                }
                self.decisions.insert(id, (shown, decision));
            }
            Entry::Boundary(boundary) => self.next_boundary = Some(boundary),
            Entry::Updated { update, leaves_boundary } => {
                self.updates.extend(update.defined().cloned());
                self.has_left_boundary |= leaves_boundary;
            }
            Entry::Redefined { boundary, .. } => self.boundary = boundary,
        }
    }

    fn move_to_end(&mut self, name: CallName, input: Value) -> &mut RecordedCall {
        let call = self.calls.entry(name.node_id.clone()).or_insert_with(|| RecordedCall {
            name: name.clone(),
            input: Value::Undefined,
            output: Value::Undefined,
            approved_input: None,
            is_idempotent: false,
            stage: Stage::Idle,
            has_failed_midway: false,
        });
        (call.name, call.input, call.output) = (name, input, Value::Undefined);
        call
    }

    /// All of its values but those of the boundary, for unpacking.
    pub fn values(&mut self) -> Vec<&mut Value> {
        Self::gather(&mut self.updates, &mut self.calls, &mut self.decisions)
    }

    /// What a resume needs. The inputs of calls that have finished are let go.
    pub fn values_to_resume(&mut self) -> Vec<&mut Value> {
        let finished = self.calls.values_mut().filter(|it| it.stage == Stage::Finished);
        finished.for_each(|call| (call.input, call.approved_input) = Default::default());
        let mut values = Self::gather(&mut self.updates, &mut self.calls, &mut self.decisions);
        values.extend(self.boundary.iter_mut().flat_map(|it| [&mut it.state, &mut it.result]));
        values
    }

    fn gather<'a>(
        updates: &'a mut [Value],
        calls: &'a mut LinkedHashMap<Text, RecordedCall>,
        decisions: &'a mut HashMap<Text, (RecordedCall, Decision)>,
    ) -> Vec<&'a mut Value> {
        let mut values: Vec<_> = updates.iter_mut().collect();
        for call in calls.values_mut() {
            values.extend([&mut call.input, &mut call.output]);
            values.extend(&mut call.approved_input);
        }
        for (call, decision) in decisions.values_mut() {
            values.push(&mut call.input);
            if let Decision::Output(output) = decision {
                values.push(output);
            }
        }
        values
    }
}
