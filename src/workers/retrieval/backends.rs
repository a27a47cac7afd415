//! The providers that put one request to one backend: text, vector, SQL and Milvus.

use super::defaults::with_limit;
use super::embedding::{Embedder, components};
use super::errors::{backend_error, invalid_input, invalid_output, require};
use super::output::{self, Expected, Output, searched};
use super::ports::SearchProvider;
use super::{Context, request};
use crate::error::Result;
use crate::value::Value;

pub async fn text(
    backend: &impl SearchProvider,
    input: Value,
    context: &Context,
) -> Result<Output> {
    let content = input.get("query")?.get("content")?;
    require(content.as_nonblank().is_some(), "Text search requires a nonempty query string")?;
    searched(backend, input, context).await
}

pub fn check_vector_options(options: &Value) -> Result<()> {
    let [embedding, is_native] = options.fields(["embedding", "nativeEmbedding"])?;
    let has_both = embedding.is_truthy() && is_native.is_truthy();
    require(!has_both, "Choose external or backend-native embedding")
}

pub async fn vector(options: &Value, input: &Value, context: &Context) -> Result<Output> {
    context.signal.check()?;
    let [backend, embedding, is_native, dimensions] =
        options.fields(["backend", "embedding", "nativeEmbedding", "dimensions"])?;
    let query = input.get("query")?;
    let mut content = query.get("content")?;
    let is_number = |item: &Value| item.as_number().is_some();
    if let Some(numbers) = content.items()?.filter(|items| items.iter().all(is_number)) {
        let dimensions = context.setting(dimensions, "embedding", "dimensions")?;
        components(&Value::Array(numbers), &dimensions)?;
    } else if embedding.is_truthy() {
        let mut embedder = Embedder::new(&embedding, Value::Undefined, dimensions, context)?;
        content = embedder.embed(&[content], "query", |vector, _| vector.clone()).await?.remove(0);
    } else {
        require(is_native.is_truthy(), "Vector search requires a vector or an embedding provider")?;
    }
    let query = query.spread(&object! { "content" => content })?;
    searched(&backend, input.spread(&object! { "query" => query })?, context).await
}

/// The host writes the statement, runs it and maps its rows.
pub async fn sql(options: &Value, input: &Value, context: &Context) -> Result<Output> {
    let (request, expected) = database_request(input, context)?;
    let statement = options.call_method("prepare", &[request])?;
    let [text, values] = statement.fields(["text", "values"])?;
    require(text.as_nonblank().is_some() && values.is_array(), "Invalid SQL search statement")?;
    let rows = options.call_method_async("query", &[statement, context.value.clone()]).await?;
    context.signal.check()?;
    if !rows.is_array() {
        return Err(output::invalid());
    }
    expected.check_candidates(rows.call_method("map", &[options.get("mapRow")?])?)
}

/// A deep copy of what every request to a collection has in common, under Milvus's own names.
pub fn milvus_collection(options: &Value) -> Result<Value> {
    let [collection, field, output_fields, params] =
        options.fields(["collection", "vectorField", "outputFields", "params"])?;
    let is_named = collection.as_nonblank().is_some() && field.as_nonblank().is_some();
    require(is_named, "Missing Milvus collection or field")?;
    require(output_fields.is_array(), "Milvus outputFields must be an array")?;
    object! {
        "collection_name" => collection,
        "anns_field" => field,
        "output_fields" => output_fields,
        "params" =>? params,
    }
    .copied()
}

pub async fn milvus(
    options: &Value,
    collection: &Value,
    input: &Value,
    context: &Context,
) -> Result<Output> {
    let (request, expected) = database_request(input, context)?;
    let request = milvus_request(options, collection, request)?;
    let reply = options.call_method_async("search", &[request, context.value.clone()]).await?;
    context.signal.check()?;
    let [status, hits] = reply.fields(["status", "results"])?;
    if !is_milvus_success(status.fields(["code", "error_code"])?) {
        // The status's `reason` may quote the filter or the data.
        return Err(backend_error("Milvus search failed"));
    }
    if !hits.is_array() {
        return Err(invalid_output("Invalid Milvus result list"));
    }
    expected.check_candidates(hits.call_method("map", &[options.get("mapHit")?])?)
}

fn milvus_request(options: &Value, collection: &Value, request: Value) -> Result<Value> {
    let [query, target, filter, limit] = request.fields(["query", "target", "filter", "limit"])?;
    let has_scope = options.get("scope")?.is_truthy();
    // Dropping either would search other tenants' data.
    if !has_scope && (filter.is_defined() || target.get("namespace")?.is_defined()) {
        return Err(invalid_input("Milvus namespace/filter requires an explicit scope mapper"));
    }
    let content = query.get("content")?;
    let data = match content.as_nonblank() {
        Some(_) => content,
        None => components(&content, &Value::Undefined)?.into_iter().collect(),
    };
    let scope = if has_scope {
        options.call_method("scope", &[request])?
    } else {
        request::refuse_unknown_fields(&request)?;
        object! {}
    };
    let [name, field, output_fields, params] = collection.copied()?.fields([
        "collection_name",
        "anns_field",
        "output_fields",
        "params",
    ])?;
    scope.spread(&object! {
        "collection_name" => name,
        "anns_field" => field,
        "data" => array![data],
        "limit" => limit,
        "output_fields" => output_fields,
        "params" =>? params,
    })
}

/// Servers send the number, the name or both, depending on their version.
fn is_milvus_success([code, name]: [Value; 2]) -> bool {
    (code.is_defined() || name.is_defined())
        && code.defined().is_none_or(|code| *code == 0.into())
        && name.defined().is_none_or(|name| *name == "Success".into())
}

/// A database is given nothing unchecked, even when its provider is called directly.
fn database_request(input: &Value, context: &Context) -> Result<(Value, Expected)> {
    let request = with_limit(input, context)?;
    request::check(&request)?;
    context.signal.check()?;
    Expected::of(&request).map(|expected| (request, expected))
}
