//! Defining Nodes and Workers.

use crate::error::Result;
use crate::runtime::worker;
use crate::value::Value;

exports![check_node, check_worker];

fn check_node(owner: Value, node: Value, run: Value) -> Result<()> {
    worker::check_node(&owner, &node, &run)
}

fn check_worker(options: Value, worker_type: Value, is_scoped: bool) -> Result<Value> {
    let defined = worker::define(&options, &worker_type, is_scoped)?;
    let handlers = defined.handlers.into_iter().map(|(node, run)| array![node, run]);
    Ok(object! {
        "handlers" => Value::from_iter(handlers),
        "capabilities" => Value::from_iter(defined.capabilities),
    })
}
