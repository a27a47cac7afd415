//! `RetrievalDefaults`: checking them, laying one set over another, and the built-in values.

use super::Context;
use super::errors::require;
use super::request::{limit, object, optional_object};
use crate::error::Result;
use crate::value::{Object, Value};

const GROUPS: [&str; 3] = ["embedding", "hybrid", "rerank"];
const SEARCH_LIMIT: usize = 10;
pub const CANDIDATE_LIMIT: usize = 100;
pub const RRF_K: u64 = 60;
pub const BATCH_SIZE: u64 = 64;
pub const MAX_BATCH_SIZE: u64 = 2048;

/// A checked deep copy of a factory's `defaults`.
pub fn snapshot(defaults: &Value) -> Result<Value> {
    let copy = defaults.defined().map_or(Ok(object! {}), Value::copied)?;
    check(&copy).map(|()| copy)
}

pub fn check(defaults: &Value) -> Result<()> {
    object(defaults)?;
    let [search_limit, embedding, hybrid, rerank] =
        defaults.fields(["searchLimit", "embedding", "hybrid", "rerank"])?;
    [&embedding, &hybrid, &rerank].into_iter().try_for_each(optional_object)?;
    let [batch_size, dimensions] = embedding.fields(["batchSize", "dimensions"])?;
    let [pool, rrf_k] = hybrid.fields(["candidateLimit", "rrfK"])?;
    for value in [search_limit, pool, rerank.get("candidateLimit")?] {
        value.defined().map(limit).transpose()?;
    }
    for value in [&batch_size, &dimensions, &rrf_k] {
        let is_valid = value.is_undefined() || value.as_positive().is_some();
        require(is_valid, "Provider defaults must be positive integers")?;
    }
    require(batch_size.as_positive() <= Some(MAX_BATCH_SIZE), "Embedding batch size exceeds 2048")
}

/// `over` laid on `base`, field by field within each group. Every group is present.
pub fn merged(base: &Value, over: &Value) -> Result<Value> {
    let layers = [base.entries()?.unwrap_or_default(), over.entries()?.unwrap_or_default()];
    let mut merged = Object::default();
    let mut groups = GROUPS.map(|_| Object::default());
    for (key, value) in layers.iter().flat_map(|layer| layer.iter()) {
        let Some(group) = GROUPS.iter().position(|group| key == group) else {
            merged.insert_defined(key, value);
            continue;
        };
        for (name, setting) in value.entries()?.unwrap_or_default().iter() {
            groups[group].insert_defined(name, setting);
        }
    }
    merged.extend(GROUPS.into_iter().zip(groups));
    Ok(merged.into())
}

/// The `limit` that a request is given, which has yet to be checked.
pub fn result_limit(requested: Value, defaults: &Value) -> Result<Value> {
    if requested.is_defined() {
        return Ok(requested);
    }
    Ok(defaults.get("searchLimit")?.defined().map_or(SEARCH_LIMIT.into(), Value::clone))
}

/// A shallow copy of `input` that has a `limit`.
pub fn with_limit(input: &Value, context: &Context) -> Result<Value> {
    input.spread(&object! { "limit" => result_limit(input.get("limit")?, &context.defaults)? })
}

/// The limits of a provider that picks its results from a larger pool.
pub struct Pool {
    pub results: usize,
    pub candidates: usize,
}

impl Pool {
    /// `option` is the provider's `candidateLimit`, and `group` where its default is.
    pub fn of(input: &Value, option: Value, group: &str, context: &Context) -> Result<Self> {
        let results = limit(&result_limit(input.get("limit")?, &context.defaults)?)?;
        let candidates = context.setting(option, group, "candidateLimit")?;
        let candidates = candidates.defined().map_or(Ok(CANDIDATE_LIMIT), limit)?;
        Ok(Self { results, candidates: candidates.max(results) })
    }
}
