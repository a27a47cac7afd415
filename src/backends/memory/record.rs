//! A record as it is stored, and when a write or a change is refused.

use std::collections::HashSet;

use super::{Refusal, invalid};
use crate::error::{Error, Result};
use crate::value::{Text, Value, json};

pub const TOO_LARGE: &str =
    "Memory is too large: it exceeds 1000 levels, 10000000 values or 128 Mi characters";
pub const NOT_FOUND: Refusal =
    Refusal { code: "NOT_FOUND", message: "Update target does not exist" };

/// Content and metadata are JSON text.
#[derive(Clone)]
pub struct Record {
    pub id: String,
    pub key: Option<String>,
    pub content: String,
    pub metadata: Option<String>,
}

/// A column that is `None` is kept.
#[derive(Clone)]
pub struct Change {
    pub id: String,
    pub content: Option<String>,
    pub metadata: Option<Option<String>>,
}

impl Record {
    /// The `MemoryItem`.
    pub fn to_value(&self) -> Result<Value> {
        let parse = |text| json::parse_stored(text).ok_or_else(|| Error::new(self.damage()));
        Ok(object! {
            "id" => Text::from_utf8(&self.id),
            "content" => parse(&self.content)?,
            "key" =>? self.key.as_deref().map(Text::from_utf8),
            "metadata" =>? self.metadata.as_deref().map(parse).transpose()?,
        })
    }

    pub fn damage(&self) -> String {
        format!("The stored record {} is not JSON", self.id)
    }
}

/// The keys of one write, so far.
#[derive(Default)]
pub struct WrittenKeys<'a>(HashSet<&'a str>);

impl<'a> WrittenKeys<'a> {
    /// `held` is the record that has the key of `draft`, with those before it in this write. It
    /// stands for the draft, which is to be inserted only if there is none.
    pub fn admit(&mut self, draft: &'a Record, held: Option<&Record>) -> Result<(), Refusal> {
        let is_repeated = draft.key.as_ref().is_some_and(|key| !self.0.insert(key));
        match held {
            None => check_size([Some(&draft.content), draft.metadata.as_ref()]),
            Some(held) if held.content != draft.content || held.metadata != draft.metadata => {
                Err(invalid("Memory key conflicts with existing content"))
            }
            Some(_) if is_repeated => Err(invalid("Duplicate memory key in one write")),
            Some(_) => Ok(()),
        }
    }
}

/// The host writes JSON of any size, and what is stored must be readable.
pub fn check_size(texts: [Option<&String>; 2]) -> Result<(), Refusal> {
    let is_readable = texts.into_iter().flatten().all(|text| json::parse(text).is_ok());
    if is_readable { Ok(()) } else { Err(invalid(TOO_LARGE)) }
}
