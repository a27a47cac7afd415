//! All that the rules need to know of one item. Facts hold no host value, so they outlive a call.

use std::cell::OnceCell;

use super::canonical::{is_part, text_content};
use super::errors::{coded, invalid_input};
use super::policy::Policy;
use super::terms::Terms;
use super::twins::Registration;
use crate::error::Result;
use crate::value::{Text, Value, json};

pub struct Facts {
    pub id: Text,
    /// The size of the content as JSON.
    pub bytes: usize,
    pub metadata: Metadata,
    /// Whether the item is plain data throughout. One that holds a `Date`, say, can still change
    /// after it was frozen, so it is read afresh by each call.
    pub is_plain: bool,
    pub registration: Registration,
    /// Whether the item points at its content, which exempts it from the inline limit.
    has_reference: bool,
    text: Text,
    terms: OnceCell<Terms>,
}

impl Facts {
    /// Takes the snapshot of an item, which need not be valid.
    pub fn of(item: &Value) -> Result<Self> {
        let [id, content, source, metadata] =
            item.fields(["id", "content", "source", "metadata"])?;
        let is_plain = item.first_handle().is_none();
        if !is_plain {
            // Extra fields are not validated, but what cannot be cloned cannot be kept.
            item.copied()?;
        }
        let mut has_reference = source.is_defined();
        for part in content.items()?.iter().flat_map(|parts| parts.iter()) {
            has_reference |= is_part(part, "reference")?;
        }
        Ok(Self {
            id: id.to_js_string()?,
            bytes: inline_bytes(&content)?,
            metadata: Metadata::of(&metadata)?,
            is_plain,
            registration: Registration::default(),
            has_reference,
            text: text_content(&content)?,
            terms: OnceCell::new(),
        })
    }

    pub(super) fn terms(&self) -> &Terms {
        self.terms.get_or_init(|| Terms::of(&self.text))
    }

    /// About how many bytes these facts take once their terms have been found.
    pub fn weight(&self) -> usize {
        let call_id = self.metadata.call_id.as_ref().map_or(0, |id| id.len());
        2 * size_of::<Self>() + self.id.len() + call_id + 4 * self.text.len()
    }

    pub fn check_inline(&self, policy: &Policy) -> Result<()> {
        if self.bytes <= policy.max_inline_bytes || self.has_reference {
            return Ok(());
        }
        let problem = format!("Context item {} exceeds the inline byte limit", self.id);
        Err(coded("INLINE_LIMIT_EXCEEDED", problem))
    }
}

/// The UTF-8 length of `JSON.stringify(content)`.
pub fn inline_bytes(content: &Value) -> Result<usize> {
    let unwritable = || invalid_input("content must be JSON-serializable");
    Ok(json::stringify(content)?.ok_or_else(unwritable)?.to_utf8().len())
}

/// The fields of an item's `metadata` that have a meaning here.
pub struct Metadata {
    /// What `priority` and `relevance` add to a score, in that order.
    pub boosts: [f64; 2],
    pub call_id: Option<Text>,
    pub is_protected: bool,
    pub is_retrievable: bool,
    /// The base score in a selection for memory; `None` for an item that must stay out of one.
    pub memory_score: Option<u16>,
}

impl Metadata {
    pub fn of(metadata: &Value) -> Result<Self> {
        let [priority, relevance, call_id, role, retrievable] =
            metadata.fields(["priority", "relevance", "callId", "role", "retrievable"])?;
        let protections = metadata.fields(["protected", "safety", "currentGoal", "pending"])?;
        let [private, eligible, candidate, reusable, stable] = metadata.fields([
            "private",
            "memoryEligible",
            "memoryCandidate",
            "reusable",
            "stable",
        ])?;
        let points = |field: &Value, points: u16| if flag(field) { points } else { 0 };
        Ok(Self {
            boosts: [number(&priority) * 100.0, number(&relevance) * 10.0],
            call_id: call_id.as_text().filter(|id| !id.is_empty()),
            is_protected: protections.iter().any(flag)
                || role.as_text().is_some_and(|role| role == "system"),
            is_retrievable: flag(&retrievable),
            memory_score: (!flag(&private) && eligible.as_bool() != Some(false))
                .then(|| points(&candidate, 500) + points(&reusable, 100) + points(&stable, 50)),
        })
    }
}

/// A metadata field as a flag: only `true` sets it.
pub fn flag(field: &Value) -> bool {
    field.as_bool() == Some(true)
}

/// A metadata field as a number: 0 unless it is a finite one.
pub fn number(field: &Value) -> f64 {
    field.as_finite().unwrap_or(0.0)
}
