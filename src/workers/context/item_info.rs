//! All that the rules need to know of one item. It holds no host value, so it outlives a call.

use super::cache::Registration;
use super::canonical::{is_part, text_content};
use super::errors::{coded, invalid_input};
use super::media;
use super::policy::Policy;
use super::terms::Document;
use crate::error::Result;
use crate::value::{Text, Value, json};

pub struct ItemInfo {
    pub id: Text,
    /// The size of the content as JSON, without its images and files.
    pub bytes: usize,
    pub media_tokens: u64,
    pub metadata: Metadata,
    /// Whether the item is plain data throughout. One that holds a `Date`, say, can still change
    /// after it was frozen, so it is read afresh by each call.
    pub is_plain: bool,
    /// Whether writing the item as JSON and parsing that gives it back unchanged.
    pub round_trips_as_json: bool,
    pub registration: Registration,
    /// Whether the item points at its content, which exempts it from the inline limit.
    has_reference: bool,
    pub(super) document: Document,
}

impl ItemInfo {
    /// Takes the snapshot of an item, which need not be valid.
    pub fn of(item: &Value) -> Result<Self> {
        let [id, content, source, metadata] =
            item.fields(["id", "content", "source", "metadata"])?;
        let round_trips_as_json = round_trips_as_json(item);
        let is_plain = round_trips_as_json || item.first_handle().is_none();
        if !is_plain {
            // Extra fields are not validated, but what cannot be cloned cannot be kept.
            item.copied()?;
        }
        let mut has_reference = source.is_defined();
        for part in content.items()?.iter().flat_map(|parts| parts.iter()) {
            has_reference |= is_part(part, "reference")?;
        }
        let (content, media_tokens) = media::set_aside(&content)?;
        Ok(Self {
            id: id.to_js_string()?,
            bytes: inline_bytes(&content)?,
            media_tokens,
            metadata: Metadata::of(&metadata)?,
            is_plain,
            round_trips_as_json,
            registration: Registration::default(),
            has_reference,
            document: Document::new(text_content(&content)?),
        })
    }

    /// About how many bytes this takes.
    pub fn weight(&self) -> usize {
        let Metadata { call_id, requests, answers, .. } = &self.metadata;
        let call_ids = call_id.iter().chain(requests).chain(answers);
        let call_ids: usize = call_ids.map(|id| size_of::<Text>() + id.len()).sum();
        size_of::<Self>() + self.id.len() + call_ids + self.document.weight()
    }

    #[inline]
    pub fn check_inline(&self, policy: &Policy) -> Result<()> {
        if self.bytes <= policy.max_inline_bytes || self.has_reference {
            return Ok(());
        }
        let problem = format!("Context item {} exceeds the inline byte limit", self.id);
        Err(coded("INLINE_LIMIT_EXCEEDED", problem))
    }
}

fn round_trips_as_json(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::String(_) => true,
        Value::Number(number) => number.is_finite() && number.to_bits() != (-0f64).to_bits(),
        Value::Array(items) => items.iter().all(round_trips_as_json),
        Value::Object(object) => object.values().all(round_trips_as_json),
        _ => false,
    }
}

/// The UTF-8 length of `JSON.stringify(content)`.
pub fn inline_bytes(content: &Value) -> Result<usize> {
    if let Some(text) = content.as_text() {
        return Ok(json::string_bytes(&text));
    }
    let unwritable = || invalid_input("content must be JSON-serializable");
    Ok(json::stringify(content)?.ok_or_else(unwritable)?.to_utf8().len())
}

/// The fields of an item's `metadata` that have a meaning here.
#[derive(Default)]
pub struct Metadata {
    /// What `priority` adds to a score.
    pub priority: f64,
    /// What `relevance` adds to a score.
    pub relevance: f64,
    pub call_id: Option<Text>,
    /// The ids in `actionRequests`: the calls that a model's turn asks for.
    pub requests: Vec<Text>,
    /// `actionRequestId`: the call whose result this is.
    pub answers: Option<Text>,
    pub is_protected: bool,
    pub is_retrievable: bool,
    /// Whether the item must stay out of a selection for memory.
    pub is_private: bool,
    /// The base score in a selection for memory.
    pub memory_points: u16,
}

impl Metadata {
    pub fn of(metadata: &Value) -> Result<Self> {
        let mut read = Self::default();
        for (key, field) in metadata.entries()?.iter().flat_map(|fields| fields.iter()) {
            match key.as_str() {
                "priority" => read.priority = number(field) * 100.0,
                "relevance" => read.relevance = number(field) * 10.0,
                "callId" => read.call_id = field.as_nonempty(),
                "actionRequests" => read.requests = request_ids(field)?,
                "actionRequestId" => read.answers = field.as_nonempty(),
                "role" => read.is_protected |= field.as_text().is_some_and(|it| it == "system"),
                "memoryEligible" => read.is_private |= field.as_bool() == Some(false),
                _ if !flag(field) => {}
                "protected" | "safety" | "currentGoal" | "pending" => read.is_protected = true,
                "private" => read.is_private = true,
                "retrievable" => read.is_retrievable = true,
                "memoryCandidate" => read.memory_points += 500,
                "reusable" => read.memory_points += 100,
                "stable" => read.memory_points += 50,
                _ => {}
            }
        }
        Ok(read)
    }

    /// Whether the item may be in a group with others.
    #[inline]
    pub fn is_linked(&self) -> bool {
        self.call_id.is_some() || self.answers.is_some() || !self.requests.is_empty()
    }
}

fn request_ids(requests: &Value) -> Result<Vec<Text>> {
    let requests = requests.items()?.unwrap_or_default();
    let id = |request: &Value| request.get("id").map(|id| id.as_nonempty()).transpose();
    requests.iter().filter_map(id).collect()
}

/// A metadata field as a flag: only `true` sets it.
pub fn flag(field: &Value) -> bool {
    field.as_bool() == Some(true)
}

/// A metadata field as a number: 0 unless it is a finite one.
pub fn number(field: &Value) -> f64 {
    field.as_finite().unwrap_or(0.0)
}
