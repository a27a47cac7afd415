//! The INFER Worker and its cache.

use std::rc::Rc;

use crate::config::settings::check_infer;
use crate::error::Result;
use crate::value::{Function, Value};
use crate::workers::infer::cache::memory::MemoryCache;
use crate::workers::infer::cache::redis::RedisCache;
use crate::workers::infer::setup::{self, Setup};
use crate::workers::infer::{self, Call, Subscribers};

exports![checked_options, resolve, execute, memory_cache, redis_cache];

fn checked_options(options: Value) -> Result<Value> {
    setup::checked_options(&options, check_infer)
}

fn resolve(options: Value, config: Value, providers: Value, cache: Value) -> Result<Value> {
    setup::resolve([options, config, providers, cache])
}

/// The arguments from `timeout` on are what [`resolve`] gave.
async fn execute(
    node: Value,
    input: Value,
    host: Value,
    call_timeout: Value,
    listener: Value,
    wants_deltas: bool,
    timeout: Value,
    provider: Value,
    model: Value,
    providers: Value,
    generation: Value,
    defaults: Value,
    strategies: Value,
    cache: Value,
    details: Value,
) -> Result<Value> {
    let setup = Setup::new([
        timeout, provider, model, providers, generation, defaults, strategies, cache, details,
    ]);
    let call = Call::new(node, setup, host, Subscribers { listener, wants_deltas })?;
    Ok(infer::execute(Rc::new(call), input, call_timeout).await)
}

fn memory_cache(max_entries: Value, clock: Value) -> Result<Value> {
    let cache = Rc::new(MemoryCache::new(&max_entries, clock)?);
    let method = |body: fn(&MemoryCache, &Value) -> Result<Value>| {
        let cache = cache.clone();
        Function::new(move |[input]| body(&cache, &input))
    };
    Ok(object! {
        "lookup" => method(MemoryCache::lookup),
        "write" => method(MemoryCache::write),
        "invalidate" => method(MemoryCache::invalidate),
    })
}

fn redis_cache(client: Value, prefix: Value, codec: Value) -> Result<Value> {
    let cache = Rc::new(RedisCache::new(client, &prefix, codec)?);
    Ok(object! {
        "lookup" => Function::method(&cache, |it, [input]| async move { it.lookup(&input).await }),
        "write" => Function::method(&cache, |it, [input]| async move { it.write(&input).await }),
        "invalidate" =>
            Function::method(&cache, |it, [input]| async move { it.invalidate(&input).await }),
    })
}
