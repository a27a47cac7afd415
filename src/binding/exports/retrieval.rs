//! `@codesoul-co/ditto-retrieval`. Each file of `packages/retrieval/src` types what it calls.

use crate::binding::export::Argument;
use crate::error::Result;
use crate::value::{Signal, Value};
use crate::workers::retrieval::adapters::{self, Adapter};
use crate::workers::retrieval::node::Search;
use crate::workers::retrieval::{
    Context, Output, backends, embedding, http, hybrid, registry, rerank,
};

exports![
    node_defaults,
    node,
    registry,
    resolve,
    search_as,
    text,
    check_vector_options,
    vector,
    sql,
    milvus_collection,
    milvus,
    branches,
    hybrid,
    rerank_search,
    rerank,
    validate_vector,
    embed_contents,
    cosine,
    http_config,
    http_endpoint,
    http_embed,
    memory_hits,
    search_memory,
    inline_snapshot,
    inline_search,
    remote_snapshot,
    remote_search,
    context_items,
    context_snapshot,
    select
];

impl Argument for Context {
    fn convert(value: Value) -> Result<Self> {
        Self::new(value)
    }
}

fn node_defaults(registry: Value, defaults: Value) -> Result<Value> {
    Ok(Search::new(registry, &defaults)?.defaults)
}

async fn node(
    registry: Value,
    defaults: Value,
    input: Value,
    settings: Value,
    context: Context,
) -> Result<Value> {
    Ok(Search { registry, defaults }.execute(&input, &settings, &context).await)
}

fn registry(targets: Value, stand_in: Value) -> Result<Value> {
    registry::table(&targets, &stand_in)
}

fn resolve(table: Value, target: Value, strategy: Value) -> Result<Value> {
    registry::resolve(&table, &target, &strategy)
}

async fn search_as(
    provider: Value,
    strategy: Value,
    input: Value,
    context: Value,
) -> Result<Value> {
    registry::search_as(provider, strategy, input, context).await
}

async fn text(backend: Value, input: Value, context: Context) -> Result<Output> {
    backends::text(&backend, input, &context).await
}

fn check_vector_options(options: Value) -> Result<()> {
    backends::check_vector_options(&options)
}

async fn vector(options: Value, input: Value, context: Context) -> Result<Output> {
    backends::vector(&options, &input, &context).await
}

async fn sql(options: Value, input: Value, context: Context) -> Result<Output> {
    backends::sql(&options, &input, &context).await
}

fn milvus_collection(options: Value) -> Result<Value> {
    backends::milvus_collection(&options)
}

async fn milvus(
    options: Value,
    collection: Value,
    input: Value,
    context: Context,
) -> Result<Output> {
    backends::milvus(&options, &collection, &input, &context).await
}

fn branches(list: Value) -> Result<Value> {
    hybrid::branches(&list).map(Value::from_iter)
}

async fn hybrid(options: Value, branches: Value, input: Value, context: Context) -> Result<Value> {
    hybrid::search(&options, &hybrid::branches(&branches)?, &input, &context).await
}

async fn rerank_search(options: Value, input: Value, context: Context) -> Result<Output> {
    rerank::search(&options, &input, &context).await
}

async fn rerank(reranker: Value, input: Value, context: Context) -> Result<Value> {
    rerank::reranked(&reranker, input, &context).await
}

fn validate_vector(vector: Value, length: Value) -> Result<()> {
    embedding::components(&vector, &length).map(drop)
}

async fn embed_contents(
    provider: Value,
    input: Value,
    options: Value,
    context: Context,
) -> Result<Value> {
    embedding::embed_contents(&provider, &input, &options, &context).await
}

async fn cosine(provider: Value, input: Value, context: Context) -> Result<Value> {
    rerank::rank_by_cosine(&provider, &input, &context).await
}

fn http_config(env: Value) -> Result<Value> {
    http::config_from_env(&env)
}

fn http_endpoint(options: Value, url: Value) -> Result<Value> {
    http::endpoint(&options, &url)
}

async fn http_embed(
    options: Value,
    endpoint: Value,
    fetch: Value,
    read_json: Value,
    signal: Signal,
    input: Value,
    context: Context,
) -> Result<Value> {
    http::Exchange { options, endpoint, fetch, read_json, signal }.embed(&input, &context).await
}

fn memory_hits(output: Value) -> Result<Value> {
    adapters::memory::hits(&output)
}

async fn search_memory(
    store: Value,
    map_input: Value,
    input: Value,
    context: Context,
) -> Result<Output> {
    adapters::memory::search_store(&store, &map_input, input, &context).await
}

fn inline_snapshot(options: Value) -> Result<Value> {
    adapters::snapshot(&options)
}

async fn inline_search(
    options: Value,
    snapshot: Value,
    mapper: Value,
    input: Value,
    context: Context,
) -> Result<Value> {
    let adapter = Adapter::new(options, &snapshot, mapper)?;
    adapters::memory::search_inline(&adapter, &input, &context).await
}

fn remote_snapshot(options: Value) -> Result<Value> {
    adapters::memory::remote_snapshot(&options)
}

async fn remote_search(
    options: Value,
    snapshot: Value,
    mapper: Value,
    input: Value,
    context: Context,
) -> Result<Value> {
    let adapter = Adapter::new(options, &snapshot, mapper)?;
    adapters::memory::search_remote(&adapter, &input, &context).await
}

fn context_items(output: Value) -> Result<Value> {
    adapters::context::items(&output)
}

fn context_snapshot(options: Value) -> Result<Value> {
    adapters::context::snapshot(&options)
}

async fn select(
    options: Value,
    snapshot: Value,
    mapper: Value,
    input: Value,
    context: Context,
) -> Result<Value> {
    let adapter = Adapter::new(options, &snapshot, mapper)?;
    adapters::context::select(&adapter, input, &context).await
}
