//! The MEMORY Worker.

use std::rc::Rc;

use super::sqlite::methods_of;
use crate::backends::hosted::memory::HostedMemory;
use crate::backends::memory::{Embedding, Store};
use crate::error::Result;
use crate::value::{Signal, Value};
use crate::workers::memory::thread_client::ThreadClient;
use crate::workers::memory::{self, Call, HostStore};

exports![
    checked_defaults,
    execute,
    list_threads,
    read_turns,
    rewind_thread,
    delete_thread,
    open_hosted
];

fn checked_defaults(defaults: Value) -> Result<Value> {
    memory::checked_defaults(&defaults)
}

async fn execute(
    node: Value,
    input: Value,
    store: Value,
    search: Value,
    defaults: Value,
    fallback: Value,
    runtime: Value,
    signal: Signal,
) -> Result<Value> {
    let options = object! { "runtime" =>? runtime, "signal" =>? &signal.0 };
    let store = HostStore { store, search, options };
    let call = Call { store, signal, defaults: [defaults, fallback] };
    Ok(call.execute(node, input).await)
}

async fn list_threads(invoke: Value, options: Value) -> Result<Value> {
    ThreadClient::new(invoke, &options)?.list().await
}

async fn read_turns(invoke: Value, options: Value, id: Value) -> Result<Value> {
    ThreadClient::new(invoke, &options)?.turns(&id).await
}

async fn rewind_thread(invoke: Value, options: Value, id: Value, turn: Value) -> Result<Value> {
    ThreadClient::new(invoke, &options)?.rewind(&id, &turn).await.map(Value::from)
}

async fn delete_thread(invoke: Value, options: Value, id: Value) -> Result<Value> {
    ThreadClient::new(invoke, &options)?.delete(&id).await.map(Value::from)
}

/// The built-in store over `tables`, the `MemoryTables` of `js/backends/hosted.ts`.
fn open_hosted(tables: Value, options: Value) -> Result<Value> {
    let store = Store { backend: HostedMemory::new(tables), embedding: Embedding::of(&options)? };
    Ok(object! { "store" => methods_of(&Rc::new(store)) })
}
