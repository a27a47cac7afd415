//! How an agent node's conversations are kept as records: one for each turn, never changed.
//!
//! A turn is only ever added, under a key of its own. So writing it twice changes nothing, and two
//! turns that come at once are both kept.

use crate::error::Result;
use crate::value::{Text, Value};

/// The `kind` in the metadata of a turn's record.
pub const KIND: &str = "ditto.thread";

pub struct Thread {
    /// Empty for a run that names no user.
    pub user: Text,
    pub id: Text,
}

pub struct Turn {
    /// One more than the last that its run had read. Turns that came at once share theirs.
    pub position: u64,
    pub messages: Vec<Value>,
    pub summary: Option<Summary>,
}

/// Stands for the turns whose positions are less than `before`.
#[derive(Clone)]
pub struct Summary {
    pub text: Text,
    pub before: u64,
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

    /// The `MemoryDraft` of a turn. `name` must be one that no other turn has.
    pub fn draft(&self, name: &str, Turn { position, messages, summary }: Turn) -> Value {
        let summary = summary.map(|it| object! { "text" => it.text, "before" => it.before });
        object! {
            "key" => format!("{KIND}:{name}"),
            "content" => object! { "messages" => messages, "summary" =>? summary },
            "metadata" => object! {
                "kind" => KIND, "user" => &self.user, "thread" => &self.id, "position" => position,
            },
        }
    }

    /// Nothing for a record that is no turn of this thread, as from a store that ignores filters.
    pub fn turn(&self, record: &Value) -> Result<Option<Turn>> {
        let [metadata, content] = record.fields(["metadata", "content"])?;
        let [owner @ .., position] = metadata.fields(["kind", "user", "thread", "position"])?;
        let [messages, summary] = content.fields(["messages", "summary"])?;
        let [text, before] = summary.fields(["text", "before"])?;
        let summary =
            text.as_text().zip(before.as_positive()).map(|(text, before)| Summary { text, before });
        let is_ours = owner == [KIND.into(), (&self.user).into(), (&self.id).into()];
        let found = position.as_positive().filter(|_| is_ours).zip(messages.items()?);
        Ok(found.map(|(position, messages)| Turn {
            position,
            messages: messages.to_vec(),
            summary,
        }))
    }
}
