//! A SELECT strategy made of the host's embed, retrieve and rank steps.

use foldhash::HashSet;

use super::errors::invalid_output;
use crate::error::Result;
use crate::value::{Signal, Value};

/// The items of the final candidates, in their order, the first for each id.
pub async fn select(pipeline: &Value, input: &Value, options: &Value) -> Result<Vec<Value>> {
    let [embed, retrieve, rank] = pipeline.fields(["embed", "retrieve", "rank"])?;
    let [context, query, strategy] = input.fields(["context", "query", "strategy"])?;
    let [kind, corpus, settings] = strategy.fields(["kind", "corpus", "options"])?;
    let is_rag = kind.as_text().is_some_and(|kind| kind == "rag");
    let base = object! {
        "items" => context.get("items")?,
        "query" =>? query,
        "corpus" =>? is_rag.then_some(corpus),
        "options" =>? is_rag.then_some(settings),
    };
    let signal = Signal(options.get("signal")?);
    let run = async |step: &Value, method: &str, extra: Value| -> Result<Value> {
        signal.check()?;
        let answer =
            step.call_method_async(method, &[base.spread(&extra)?, options.clone()]).await?;
        signal.check().map(|()| answer)
    };

    let mut embedding = Value::Undefined;
    if embed.is_truthy() {
        embedding = run(&embed, "embed", object! {}).await?;
    }
    let mut candidates = run(&retrieve, "retrieve", object! { "embedding" =>? embedding }).await?;
    if rank.is_truthy() {
        candidates = run(&rank, "rank", object! { "candidates" => candidates }).await?;
    }

    let not_a_list = || invalid_output("RAG steps must return an array of candidates");
    let (mut ids, mut items) = (HashSet::default(), Vec::new());
    for candidate in candidates.items()?.ok_or_else(not_a_list)?.iter() {
        let item = candidate.get("item")?;
        if ids.insert(item.get("id")?.as_text()) {
            items.push(item);
        }
    }
    Ok(items)
}
