//! `@codesoul-co/ditto-retrieval`. Each file of `packages/retrieval/src` types what it calls.

use crate::value::{Function, Signal, Value};
use crate::workers::retrieval::adapters::{self, Adapter};
use crate::workers::retrieval::node::Search;
use crate::workers::retrieval::{Context, backends, embedding, http, hybrid, registry, rerank};

pub fn find(name: &str) -> Option<Function> {
    node(name).or_else(|| search(name)).or_else(|| vectors(name)).or_else(|| adapter(name))
}

fn node(name: &str) -> Option<Function> {
    Some(match name {
        "nodeDefaults" => {
            Function::new(|[registry, defaults]| Ok(Search::new(registry, &defaults)?.defaults))
        }
        "node" => Function::task(|[registry, defaults, input, settings, context]| async move {
            let search = Search { registry, defaults };
            Ok(search.execute(&input, &settings, &Context::new(context)?).await)
        }),
        "registry" => Function::new(|[targets, stand_in]| registry::table(&targets, &stand_in)),
        "resolve" => {
            Function::new(|[table, target, strategy]| registry::resolve(&table, &target, &strategy))
        }
        "searchAs" => Function::task(|[provider, strategy, input, context]| {
            registry::search_as(provider, strategy, input, context)
        }),
        _ => return None,
    })
}

fn search(name: &str) -> Option<Function> {
    Some(match name {
        "text" => Function::task(|[backend, input, context]| async move {
            backends::text(&backend, input, &Context::new(context)?).await
        }),
        "checkVectorOptions" => Function::new(|[options]| backends::check_vector_options(&options)),
        "vector" => Function::task(|[options, input, context]| async move {
            backends::vector(&options, &input, &Context::new(context)?).await
        }),
        "sql" => Function::task(|[options, input, context]| async move {
            backends::sql(&options, &input, &Context::new(context)?).await
        }),
        "milvusCollection" => Function::new(|[options]| backends::milvus_collection(&options)),
        "milvus" => Function::task(|[options, collection, input, context]| async move {
            backends::milvus(&options, &collection, &input, &Context::new(context)?).await
        }),
        "branches" => Function::new(|[list]| hybrid::branches(&list).map(Value::from_iter)),
        "hybrid" => Function::task(|[options, branches, input, context]| async move {
            let branches = hybrid::branches(&branches)?;
            hybrid::search(&options, &branches, &input, &Context::new(context)?).await
        }),
        "rerankSearch" => Function::task(|[options, input, context]| async move {
            rerank::search(&options, &input, &Context::new(context)?).await
        }),
        "rerank" => Function::task(|[reranker, input, context]| async move {
            rerank::reranked(&reranker, input, &Context::new(context)?).await
        }),
        _ => return None,
    })
}

fn vectors(name: &str) -> Option<Function> {
    Some(match name {
        "validateVector" => {
            Function::new(|[vector, length]| embedding::components(&vector, &length).map(drop))
        }
        "embedContents" => Function::task(|[provider, input, options, context]| async move {
            embedding::embed_contents(&provider, &input, &options, &Context::new(context)?).await
        }),
        "cosine" => Function::task(|[provider, input, context]| async move {
            rerank::rank_by_cosine(&provider, &input, &Context::new(context)?).await
        }),
        "httpConfig" => Function::new(|[env]| http::config_from_env(&env)),
        "httpEndpoint" => Function::new(|[options, url]| http::endpoint(&options, &url)),
        "httpEmbed" => {
            Function::task(|[options, endpoint, fetch, signal, input, context]| async move {
                let exchange = http::Exchange { options, endpoint, fetch, signal: Signal(signal) };
                exchange.embed(&input, &Context::new(context)?).await
            })
        }
        _ => return None,
    })
}

fn adapter(name: &str) -> Option<Function> {
    Some(match name {
        "memoryHits" => Function::new(|[output]| adapters::memory::hits(&output)),
        "searchMemory" => Function::task(|[store, map_input, input, context]| async move {
            adapters::memory::search_store(&store, &map_input, input, &Context::new(context)?).await
        }),
        "inlineSnapshot" => Function::new(|[options]| adapters::snapshot(&options)),
        "inlineSearch" => {
            Function::task(|[options, snapshot, mapper, input, context]| async move {
                let adapter = Adapter::new(options, &snapshot, mapper)?;
                adapters::memory::search_inline(&adapter, &input, &Context::new(context)?).await
            })
        }
        "remoteSnapshot" => Function::new(|[options]| adapters::memory::remote_snapshot(&options)),
        "remoteSearch" => {
            Function::task(|[options, snapshot, mapper, input, context]| async move {
                let adapter = Adapter::new(options, &snapshot, mapper)?;
                adapters::memory::search_remote(&adapter, &input, &Context::new(context)?).await
            })
        }
        "contextItems" => Function::new(|[output]| adapters::context::items(&output)),
        "contextSnapshot" => Function::new(|[options]| adapters::context::snapshot(&options)),
        "select" => Function::task(|[options, snapshot, mapper, input, context]| async move {
            let adapter = Adapter::new(options, &snapshot, mapper)?;
            adapters::context::select(&adapter, input, &Context::new(context)?).await
        }),
        _ => return None,
    })
}
