//! How an agent node's conversations are kept as records, which are never changed.
//!
//! A record is only ever added, under a key of its own. So writing it twice changes nothing, and two
//! turns that come at once are both kept. A turn that calls tools is written in parts, before and
//! after each round of them, so that the next turn knows of their effects however this one ends.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::interaction::feedback::refusal;

/// The `kind` in the metadata of a turn's record.
pub const KIND: &str = "ditto.thread";

const NO_RESULT: &str = "No result of this call was stored, so it may or may not have been made. \
    Check before you make it again.";

pub struct Thread {
    /// Empty for a run that names no user.
    pub user: Text,
    pub id: Text,
}

pub struct Turn {
    /// One more than the last that its run had read. Turns that came at once share theirs.
    pub position: u64,
    pub messages: Vec<Value>,
}

/// Stands for the turns whose positions are less than `before`.
#[derive(Clone)]
pub struct Summary {
    pub text: Text,
    pub before: u64,
}

/// Where a record belongs that is not the first of its turn.
#[derive(Clone)]
pub struct Continuation {
    /// The id of the first.
    pub of: Text,
    /// Counts from 2.
    pub part: u64,
}

impl Thread {
    /// The input of a `MEMORY.QUERY` for its turns, newest first.
    pub fn query(&self, limit: usize, cursor: &Value) -> Value {
        object! {
            "filter" => object! { "kind" => KIND, "user" => &self.user, "thread" => &self.id },
            "orderBy" => array![object! { "field" => "position", "direction" => "desc" }],
            "limit" => limit,
            "cursor" =>? cursor,
        }
    }

    /// The `MemoryDraft` of a turn, or of a part of one. `name` must be one that no other turn has.
    pub fn draft(
        &self,
        name: &str,
        turn: Turn,
        summary: Option<Summary>,
        continuation: Option<&Continuation>,
    ) -> Value {
        let summary = summary.map(|it| object! { "text" => it.text, "before" => it.before });
        let (first, part) = continuation.map(|it| (&it.of, it.part)).unzip();
        object! {
            "key" => part.map_or(format!("{KIND}:{name}"), |part| format!("{KIND}:{name}:{part}")),
            "content" => object! { "messages" => turn.messages, "summary" =>? summary },
            "metadata" => object! {
                "kind" => KIND, "user" => &self.user, "thread" => &self.id,
                "position" => turn.position, "continues" =>? first, "part" =>? part,
            },
        }
    }
}

/// The id that all the records of a turn have in common: that of its first.
pub fn turn_id(record: &Value) -> Result<Text> {
    let [id, metadata] = record.fields(["id", "metadata"])?;
    metadata.get("continues")?.as_text().map_or_else(|| id.to_js_string(), Ok)
}

/// Makes turns of a thread's records, which may come in any order.
#[derive(Default)]
pub struct Turns {
    /// By position and turn, and then by number.
    parts: BTreeMap<(u64, Text), BTreeMap<u64, Part>>,
    /// The latest.
    pub summary: Option<Summary>,
}

struct Part {
    record: Text,
    messages: Vec<Value>,
}

impl Turns {
    /// Passes over a record that is not of `thread`, as from a store that ignores filters.
    pub fn add(&mut self, thread: &Thread, record: &Value) -> Result<()> {
        let [metadata, content] = record.fields(["metadata", "content"])?;
        let [owner @ .., position, part] =
            metadata.fields(["kind", "user", "thread", "position", "part"])?;
        let [messages, summary] = content.fields(["messages", "summary"])?;
        let is_ours = owner == [KIND.into(), (&thread.user).into(), (&thread.id).into()];
        let found = position.as_positive().filter(|_| is_ours).zip(messages.items()?);
        let Some((position, messages)) = found else { return Ok(()) };
        let parts = self.parts.entry((position, turn_id(record)?)).or_default();
        let (record, messages) = (record.get("id")?.to_js_string()?, messages.to_vec());
        parts.insert(part.as_positive().unwrap_or(1), Part { record, messages });
        let [text, before] = summary.fields(["text", "before"])?;
        let summary =
            text.as_text().zip(before.as_positive()).map(|(text, before)| Summary { text, before });
        self.summary = self.summary.take().into_iter().chain(summary).max_by_key(|it| it.before);
        Ok(())
    }

    /// Of those so far, in order.
    pub fn positions(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.parts.keys().map(|(position, _)| *position)
    }

    /// The id of each record with that of its turn, in order.
    pub fn records(&self) -> impl Iterator<Item = (Text, Text)> {
        self.parts.iter().flat_map(|((_, turn), parts)| {
            parts.values().map(move |part| (part.record.clone(), turn.clone()))
        })
    }

    /// Oldest first, with their ids. A turn ends where it lacks a part, as one does whose
    /// thread was deleted meanwhile. Each call in it has a result.
    pub fn into_list(self) -> Result<Vec<(Text, Turn)>> {
        let mut turns = Vec::new();
        for ((position, id), parts) in self.parts {
            let unbroken = parts.into_iter().zip(1..).take_while(|((part, _), due)| part == due);
            let mut messages: Vec<_> = unbroken.flat_map(|((_, part), _)| part.messages).collect();
            let Some(last) = messages.last() else { continue };
            let unanswered = last.get("metadata")?.get("actionRequests")?.items()?;
            for request in unanswered.unwrap_or_default().iter() {
                let [id, name] = request.fields(["id", "name"])?;
                messages.push(refusal(&id.to_js_string()?, &name.to_js_string()?, NO_RESULT));
            }
            turns.push((id, Turn { position, messages }));
        }
        Ok(turns)
    }
}
