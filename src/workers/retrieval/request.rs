//! What makes a search request, and each of its parts, valid.

use super::errors::{failure, invalid_input, require};
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::memory::{Fields, refused_filter_value};

pub const MAX_LIMIT: usize = 10_000;

const FIELDS: Fields = Fields(&["query", "target", "strategy", "filter", "limit", "options"]);
const TARGET_FIELDS: Fields = Fields(&["name", "type", "namespace", "metadata"]);

pub fn check(input: &Value) -> Result<()> {
    object(input)?;
    let [query, target, strategy, requested, filter, options] =
        input.fields(["query", "target", "strategy", "limit", "filter", "options"])?;
    object(&query)?;
    require(query.has_own("content")?, "query.content is required")?;
    optional_object(&query.get("metadata")?)?;
    Target::checked(&target)?;
    optional_name(&strategy, "strategy")?;
    requested.defined().map(limit).transpose()?;
    optional_object(&filter)?;
    refuse(refused_filter_value(&filter))?;
    optional_object(&options)
}

/// For a provider that would drop them: one may be a misspelt filter or namespace.
pub fn refuse_unknown_fields(input: &Value) -> Result<()> {
    refuse(FIELDS.complaint(input)?)?;
    refuse(TARGET_FIELDS.complaint(&input.get("target")?)?)
}

fn refuse(message: Option<String>) -> Result<()> {
    message.map_or(Ok(()), |message| Err(invalid_input(message)))
}

/// What tells one target from another.
#[derive(PartialEq)]
pub struct Target {
    pub name: Text,
    kind: Option<Text>,
    namespace: Option<Text>,
}

impl Target {
    pub fn checked(target: &Value) -> Result<Self> {
        object(target)?;
        let [target_name, kind, namespace, metadata] =
            target.fields(["name", "type", "namespace", "metadata"])?;
        let checked = Self {
            name: name(&target_name, "target.name")?,
            kind: optional_name(&kind, "target.type")?,
            namespace: optional_name(&namespace, "target.namespace")?,
        };
        optional_object(&metadata).map(|()| checked)
    }
}

pub fn refuse_rag(strategy: &Text) -> Result<()> {
    if strategy.trimmed().eq_ignore_ascii_case("rag") {
        return Err(failure("STRATEGY_UNSUPPORTED", "RAG is a Graph, not a search strategy"));
    }
    Ok(())
}

pub fn limit(value: &Value) -> Result<usize> {
    let limit = value.as_positive().filter(|&limit| limit <= MAX_LIMIT as u64);
    let invalid = || invalid_input(format!("limit must be an integer in 1..{MAX_LIMIT}"));
    limit.map(|limit| limit as usize).ok_or_else(invalid)
}

pub fn name(value: &Value, label: &str) -> Result<Text> {
    value.as_nonblank().ok_or_else(|| invalid_input(format!("{label} must be a nonempty string")))
}

pub fn optional_name(value: &Value, label: &str) -> Result<Option<Text>> {
    value.defined().map(|value| name(value, label)).transpose()
}

pub fn object(value: &Value) -> Result<()> {
    require(value.is_object(), "Expected an object")
}

pub fn optional_object(value: &Value) -> Result<()> {
    value.defined().map_or(Ok(()), object)
}
