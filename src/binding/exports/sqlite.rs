//! The stores in a SQLite file.

use std::rc::Rc;

use crate::backends::memory::{self, Backend};
use crate::backends::sqlite::memory::Store;
use crate::documents::Collection;
use crate::error::Result;
use crate::value::{Function, Value};

exports![open_memory, open_collection];

fn open_memory(path: Value, options: Value) -> Result<Value> {
    let store = Rc::new(Store::open(&path, &options)?);
    Ok(object! {
        "store" => methods_of(&store),
        "close" => method(&store, async |store, []| store.close().await.map(Value::from)),
    })
}

fn open_collection(path: Value, options: Value) -> Result<Value> {
    let collection = Rc::new(Collection::open(&path, &options)?);
    Ok(object! {
        "ingest" => method(&collection, async |it, [folder, options]| it.ingest(folder, options).await),
        "search" => method(&collection, async |it, [query, options]| it.search(query, options).await),
        "close" => method(&collection, async |it, []| it.close().await.map(Value::from)),
    })
}

/// The `MemoryStore`.
pub(super) fn methods_of(store: &Rc<memory::Store<impl Backend + 'static>>) -> Value {
    object! {
        "get" => method(store, async |store, [input]| store.get(input).await),
        "query" => method(store, async |store, [input]| store.query(input).await),
        "search" => method(store, async |store, [input, call]| store.search(input, call).await),
        "write" => method(store, async |store, [input]| store.write(input).await),
        "update" => method(store, async |store, [input]| store.update(input).await),
        "delete" => method(store, async |store, [input]| store.delete(input).await),
    }
}

pub(super) fn method<S: 'static, const N: usize>(
    store: &Rc<S>,
    body: impl AsyncFn(&S, [Value; N]) -> Result<Value> + Copy + 'static,
) -> Function {
    let store = store.clone();
    Function::task(move |arguments| {
        let store = store.clone();
        async move { body(&store, arguments).await }
    })
}
