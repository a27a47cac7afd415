//! The CONTEXT Worker, its stores and its queue.

use std::cell::RefCell;
use std::rc::Rc;

use crate::binding::export::Argument;
use crate::error::Result;
use crate::value::{Function, Signal, Text, Value};
use crate::workers::context::call::{self, Node};
use crate::workers::context::execution::{self, Execution};
use crate::workers::context::host::ContextHost;
use crate::workers::context::policy::Policy;
use crate::workers::context::rag;
use crate::workers::context::scope::ContextScope;
use crate::workers::context::stores::memory::MemoryStore;
use crate::workers::context::stores::redis::RedisStore;
use crate::workers::context::stores::{Write, queue};

exports![
    call,
    run_queued,
    run,
    policy,
    check_one_store,
    rag,
    scope_key,
    redis_options,
    redis_get,
    redis_set,
    max_pending,
    admit,
    memory_store
];

impl Argument for ContextHost {
    fn convert(value: Value) -> Result<Self> {
        Ok(Self(value))
    }
}

/// The last three are fields of `execution`, which saves a crossing to read them.
async fn call(
    host: ContextHost,
    node: Value,
    input: Value,
    options: Value,
    execution: Value,
    policy: Value,
    services: Value,
    signal: Value,
) -> Result<Value> {
    let execution = Execution::with_fields(host, execution, [policy, services, signal])?;
    call::call(&node, input, options, execution).await
}

async fn run_queued(
    host: ContextHost,
    node: Value,
    only_reads: Value,
    input: Value,
    scope: Value,
    expected: Value,
    store: Value,
    options: Value,
    execution: Value,
) -> Result<Value> {
    call::run_queued(host, [node, only_reads, input, scope, expected, store, options, execution])
        .await
}

async fn run(host: ContextHost, node: Value, input: Value, execution: Value) -> Result<Value> {
    let execution = Execution::new(host, execution)?;
    execution.signal.check()?;
    Node::named(&node)?.run(&input, &execution).await
}

fn policy(given: Value, configured: Value) -> Result<Value> {
    Ok(Policy::resolve(&configured.spread(&given)?)?.to_value())
}

fn check_one_store(redis: Value, services: Value) -> Result<()> {
    execution::check_one_store(&redis, &services)
}

async fn rag(pipeline: Value, input: Value, options: Value) -> Result<Vec<Value>> {
    rag::select(&pipeline, &input, &options).await
}

fn scope_key(scope: Value) -> Result<Text> {
    ContextScope::read(&scope)?.key()
}

fn redis_options(client: Value, options: Value) -> Result<Value> {
    Ok(RedisStore::new(client, &options)?.options())
}

async fn redis_get(
    host: ContextHost,
    recent: Value,
    client: Value,
    options: Value,
    scope: Value,
) -> Result<Option<Value>> {
    RedisStore::new(client, &options)?.get(&host, &recent, &ContextScope::read(&scope)?).await
}

async fn redis_set(
    host: ContextHost,
    recent: Value,
    client: Value,
    options: Value,
    scope: Value,
    version: Value,
    next: Value,
) -> Result<Value> {
    let write = Write::new(&host, &scope, &version, &next)?;
    RedisStore::new(client, &options)?.compare_and_set(&recent, write).await
}

fn max_pending(options: Value) -> Result<u64> {
    queue::max_pending(&options)
}

fn admit(pending: f64, max: f64) -> Result<()> {
    queue::admit(pending, max)
}

fn memory_store(host: ContextHost, options: Value) -> Result<Value> {
    let store = Rc::new(RefCell::new(MemoryStore::new(&options)?));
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
