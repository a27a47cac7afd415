//! Retrieval as the `rag` strategy of `CONTEXT.SELECT`.

use super::Adapter;
use crate::error::{Result, ensure};
use crate::value::Value;
use crate::workers::context::canonical::stable_id;
use crate::workers::context::errors as context_errors;
use crate::workers::context::validate::{self, Path};
use crate::workers::retrieval::errors::backend_error;
use crate::workers::retrieval::output::{self, Expected};
use crate::workers::retrieval::request::{self, MAX_LIMIT};
use crate::workers::retrieval::{Context, defaults};

/// `mapContextCandidates`, short of freezing: each item is a copy that nobody else has.
pub fn items(output: &Value) -> Result<Value> {
    let [candidates, target] = output.fields(["candidates", "target"])?;
    let target = target.fields(["name", "type", "namespace"])?;
    let target = target.map(|part| part.defined().cloned().unwrap_or(Value::Null));
    let candidates = candidates.rows(["id", "content", "source", "metadata", "score"], [])?;
    let items = candidates.ok_or_else(output::invalid)?.into_iter();
    items.map(|(_, candidate, [])| item(candidate, &target)).collect::<Result<_>>().map_err(|_| {
        context_errors::invalid_output(
            "Retrieval candidates require valid Context content or an explicit output mapper",
        )
    })
}

fn item(candidate: [Value; 5], [target_name, kind, namespace]: &[Value; 3]) -> Result<Value> {
    let [id, content, source, metadata, score] = candidate;
    let (content, uri) = (content.copied()?, source.get("ref")?);
    let metadata =
        metadata.spread(&object! { "retrievalTarget" => target_name, "score" =>? score })?;
    let metadata = metadata.copied()?;
    validate::content(&array![&content, &metadata].shape()?, Path::Root("candidate"))?;
    let identity =
        array![target_name, kind, namespace, id.present().or(uri.present()).unwrap_or(&content)];
    Ok(object! {
        "id" => stable_id("retrieval", &identity.snapshot()?)?,
        "content" => content,
        "source" =>? uri.present().map(|uri| object! { "uri" => uri }),
        "metadata" => metadata,
    })
}

pub fn snapshot(options: &Value) -> Result<Value> {
    let has_both = options.fields(["provider", "runtime"])?.iter().all(Value::is_truthy);
    ensure(!has_both, "Choose provider or runtime for Context retrieval")?;
    super::snapshot(options)
}

pub async fn select(adapter: &Adapter, input: Value, context: &Context) -> Result<Value> {
    context.signal.check()?;
    let [provider, map_input] = adapter.options.fields(["provider", "mapInput"])?;
    let request = map_input.is_nullish().then(|| default_request(adapter, &input)).transpose()?;
    if input.get("limit")? == 0.into() {
        return Ok(array![]);
    }
    let request = request.map_or_else(|| adapter.options.call_method("mapInput", &[input]), Ok)?;
    request::check(&request)?;
    let expected = Expected::of(&request)?;
    let reply = if provider.is_truthy() {
        Some(adapter.search(request, context).await?)
    } else {
        adapter.invoke(request, context).await.unwrap_or_default()
    };
    context.signal.check()?;
    let reply = reply.ok_or_else(|| backend_error("Context retrieval invocation failed"))?;
    let items = adapter.map_output(expected.check(&reply)?).await?;
    context.signal.check().map(|()| items)
}

fn default_request(adapter: &Adapter, input: &Value) -> Result<Value> {
    let [query, limit, strategy] = input.fields(["query", "limit", "strategy"])?;
    let rag = if strategy.get("kind")? == "rag".into() { strategy } else { Value::Undefined };
    let [corpus, options] = rag.fields(["corpus", "options"])?;
    if corpus.is_defined() {
        let message = "A corpus requires an explicit retrieval input mapper";
        return Err(context_errors::invalid_input(message));
    }
    if query.is_undefined() {
        return Err(context_errors::invalid_input("Retrieval requires a query"));
    }
    // A Context's budget may be far above what one search can return.
    let limit = match defaults::result_limit(limit, &adapter.defaults)? {
        Value::Number(limit) if limit > MAX_LIMIT as f64 => MAX_LIMIT.into(),
        limit => limit,
    };
    Ok(object! {
        "query" => object! { "content" => query },
        "target" => adapter.target.copied()?,
        "limit" => limit,
        "strategy" =>? adapter.options.get("strategy")?,
        "options" =>? options,
    })
}
