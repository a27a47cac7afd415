//! The INFER Worker and its cache.

use std::rc::Rc;

use crate::config::settings::check_infer;
use crate::error::Result;
use crate::value::{Function, Value};
use crate::workers::infer::cache::memory::MemoryCache;
use crate::workers::infer::cache::redis::RedisCache;
use crate::workers::infer::setup::{self, Setup};
use crate::workers::infer::{self, Audience, Call};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "checkedOptions" => {
            Function::new(|[options]| setup::checked_options(&options, check_infer))
        }
        "resolve" => Function::new(setup::resolve),
        "execute" => Function::task(|arguments: [Value; 15]| async move {
            let [node, input, host, timeout, listener, wants_deltas, is_checked, setup @ ..] =
                arguments;
            let audience = Audience { listener, wants_deltas: wants_deltas.is_truthy() };
            let call = Call::new(node, Setup::new(setup), host, audience, is_checked.is_truthy())?;
            Ok(infer::execute(Rc::new(call), input, timeout).await)
        }),
        "memoryCache" => Function::new(|[max_entries, clock]| {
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
        }),
        "redisCache" => Function::new(|[client, prefix, codec]| {
            RedisCache::new(client, &prefix, codec).map(redis_cache)
        }),
        _ => return None,
    })
}

fn redis_cache(cache: RedisCache) -> Value {
    let cache = Rc::new(cache);
    object! {
        "lookup" => Function::method(&cache, |it, [input]| async move { it.lookup(&input).await }),
        "write" => Function::method(&cache, |it, [input]| async move { it.write(&input).await }),
        "invalidate" =>
            Function::method(&cache, |it, [input]| async move { it.invalidate(&input).await }),
    }
}
