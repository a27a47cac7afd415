//! The CONTEXT Worker, its stores and its queue.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::Result;
use crate::value::{Function, Signal, Value};
use crate::workers::context::call::{Node, call, run_queued};
use crate::workers::context::execution::{Execution, check_one_store};
use crate::workers::context::host::ContextHost;
use crate::workers::context::policy::Policy;
use crate::workers::context::rag;
use crate::workers::context::scope::ContextScope;
use crate::workers::context::stores::memory::MemoryStore;
use crate::workers::context::stores::redis::RedisStore;
use crate::workers::context::stores::{Write, queue};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "call" => Function::task(|arguments: [Value; 8]| async move {
            let [host, node, input, options, execution, fields @ ..] = arguments;
            let execution = Execution::with_fields(ContextHost(host), execution, fields)?;
            call(&node, input, options, execution).await
        }),
        "runQueued" => Function::task(|[host, parts @ ..]: [Value; 9]| async move {
            run_queued(ContextHost(host), parts).await
        }),
        "run" => Function::task(|[host, node, input, execution]| async move {
            let execution = Execution::new(ContextHost(host), execution)?;
            execution.signal.check()?;
            Node::named(&node)?.run(&input, &execution).await
        }),
        "policy" => Function::new(|[given, configured]| {
            Ok(Policy::resolve(&configured.spread(&given)?)?.to_value())
        }),
        "checkOneStore" => Function::new(|[redis, services]| check_one_store(&redis, &services)),
        "rag" => Function::task(|[pipeline, input, options]| async move {
            rag::select(&pipeline, &input, &options).await
        }),
        "scopeKey" => Function::new(|[scope]| ContextScope::read(&scope)?.key()),
        "memoryStore" => Function::new(|[host, options]| memory_store(ContextHost(host), &options)),
        "redisOptions" => {
            Function::new(|[client, options]| Ok(RedisStore::new(client, &options)?.options()))
        }
        "redisGet" => Function::task(|[host, recent, client, options, scope]| async move {
            RedisStore::new(client, &options)?
                .get(&ContextHost(host), &recent, &ContextScope::read(&scope)?)
                .await
        }),
        "redisSet" => {
            Function::task(|[host, recent, client, options, scope, version, next]| async move {
                let write = Write::new(&ContextHost(host), &scope, &version, &next)?;
                RedisStore::new(client, &options)?.compare_and_set(&recent, write).await
            })
        }
        "maxPending" => Function::new(|[options]| queue::max_pending(&options)),
        "admit" => Function::new(|[pending, max]| {
            queue::admit(pending.as_number().unwrap_or(0.0), max.as_number().unwrap_or(0.0))
        }),
        _ => return None,
    })
}

fn memory_store(host: ContextHost, options: &Value) -> Result<Value> {
    let store = Rc::new(RefCell::new(MemoryStore::new(options)?));
    let time = |now: Value| now.as_number().unwrap_or(f64::NAN);
    let get = Function::new({
        let store = store.clone();
        move |[scope, signal, now]| {
            Signal(signal).check()?;
            let scope = ContextScope::read(&scope)?;
            Ok(store.borrow_mut().get(&scope, time(now)))
        }
    });
    let set = Function::new(move |[scope, version, next, signal, now]| {
        Signal(signal).check()?;
        let write = Write::new(&host, &scope, &version, &next)?;
        store.borrow_mut().compare_and_set(write, time(now))
    });
    Ok(object! { "get" => get, "compareAndSet" => set })
}
