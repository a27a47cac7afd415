//! Between MEMORY's search and retrieval, in both directions. A candidate's content is a whole
//! record, so no hit has to be completed from the store.

use super::Adapter;
use crate::error::{Error, Result};
use crate::telemetry::log;
use crate::value::{Text, Value};
use crate::workers::memory::{Operation, sections};
use crate::workers::retrieval::errors::{backend_error, invalid_output, require};
use crate::workers::retrieval::output::{self, Expected, Output};
use crate::workers::retrieval::ports::SearchProvider;
use crate::workers::retrieval::request::{self, Target};
use crate::workers::retrieval::{Context, defaults};

/// `mapMemoryCandidates`.
pub fn hits(output: &Value) -> Result<Value> {
    let candidates = output.get("candidates")?;
    let candidates = candidates.rows(["content", "id", "score", "metadata", "source"], [])?;
    let candidates = candidates.ok_or_else(output::invalid)?;
    let ids = record_ids(candidates.iter().map(|(_, [memory, ..], [])| memory).collect())?;
    let mut hits = Vec::with_capacity(ids.len());
    for ((_, [memory, id, score, metadata, source], []), record_id) in candidates.iter().zip(ids) {
        if id.is_defined() && id.as_text() != Some(record_id) {
            return Err(incomplete());
        }
        let metadata = metadata.spread(&object! { "source" =>? source })?;
        hits.push(object! { "memory" => memory, "score" =>? score, "metadata" => metadata });
    }
    Ok(hits.into())
}

/// A retrieval search that a memory store answers.
pub async fn search_store(
    store: &impl SearchProvider,
    map_input: &Value,
    input: Value,
    context: &Context,
) -> Result<Output> {
    context.signal.check()?;
    let expected = Expected::of(&input)?;
    let [target_name, namespace] = input.get("target")?.fields(["name", "namespace"])?;
    let request = if map_input.is_nullish() {
        // Dropping it would search other tenants' records.
        require(namespace.is_undefined(), "Memory namespace requires an explicit input mapper")?;
        request::refuse_unknown_fields(&input)?;
        object! { "query" => input.get("query")?.get("content")? }.spread(&forwarded(&input)?)?
    } else {
        map_input.call(&[input])?
    };
    let hits =
        sections::hits(&request, async |request, _| store.search(request, context).await).await?;
    context.signal.check()?;

    let hits = hits.rows(["memory", "score", "metadata"], [])?.ok_or_else(output::invalid)?;
    let ids = record_ids(hits.iter().map(|(_, [memory, ..], [])| memory).collect())?;
    let candidates = hits.iter().zip(&ids).map(|((_, [memory, score, metadata], []), id)| {
        object! {
            "id" => id,
            "content" => memory,
            "source" => object! { "target" => &target_name, "ref" => id },
            "score" =>? score,
            "metadata" =>? metadata,
        }
    });
    expected.check_candidates(candidates.collect())
}

/// A memory search that the adapter's provider answers.
pub async fn search_inline(adapter: &Adapter, input: &Value, context: &Context) -> Result<Value> {
    Operation::Search.refuse_unknown_fields(input)?;
    let [query, limit, strategy, filter, options] =
        input.fields(["query", "limit", "strategy", "filter", "options"])?;
    let request = object! {
        "query" => object! { "content" => query },
        "target" => &adapter.target,
        "limit" => defaults::result_limit(limit, &adapter.defaults)?,
        "strategy" =>? strategy.defined().unwrap_or(&adapter.options.get("strategy")?),
        "filter" =>? filter,
        "options" =>? options,
    };
    request::check(&request)?;
    let expected = Expected::of(&request)?;
    adapter.map_output(expected.check(&adapter.search(request, context).await?)?).await
}

/// A memory search that a RETRIEVAL Worker answers.
pub async fn search_remote(adapter: &Adapter, input: &Value, context: &Context) -> Result<Value> {
    Operation::Search.refuse_unknown_fields(input)?;
    let query = object! { "content" => input.get("query")? };
    let request = object! { "query" => query, "target" => &adapter.target };
    let request = request.spread(&forwarded(input)?)?;
    let expected = Expected::of(&request)?;
    let reply = (adapter.invoke(request, context).await)
        .inspect_err(|error| log::swallowed("MEMORY_BACKEND_ERROR", error))
        .map_err(|_| backend_error("Remote retrieval invocation failed"))?
        .ok_or_else(|| backend_error("Remote retrieval operation failed"))?;
    adapter.map_output(expected.check(&reply)?).await
}

/// The remote adapter's `{target}`, checked and copied shallowly.
pub fn remote_snapshot(options: &Value) -> Result<Value> {
    let target = options.get("target")?;
    Target::checked(&target)?;
    Ok(object! { "target" => target.spread(&object! {})? })
}

/// The fields that mean the same to both kinds of search.
fn forwarded(input: &Value) -> Result<Value> {
    let [strategy, filter, limit, options] =
        input.fields(["strategy", "filter", "limit", "options"])?;
    Ok(object! {
        "strategy" =>? strategy,
        "filter" =>? filter,
        "limit" =>? limit,
        "options" =>? options,
    })
}

/// The id of each record, all of which must be complete.
fn record_ids(records: Value) -> Result<Vec<Text>> {
    let rows = records.rows(["id", "key", "metadata"], ["content"])?.unwrap_or_default();
    let ids = rows.iter().map(|(record, [id, key, metadata], [has_content])| {
        let is_complete = (record.is_object() && *has_content)
            && (key.is_undefined() || key.as_nonempty().is_some())
            && (metadata.is_undefined() || metadata.is_object());
        id.as_nonblank().filter(|_| is_complete).ok_or_else(incomplete)
    });
    ids.collect()
}

fn incomplete() -> Error {
    invalid_output("Memory candidates must contain complete MemoryItems")
}
