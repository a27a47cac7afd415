//! Defining Nodes and Workers.

use crate::runtime::worker;
use crate::value::{Function, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "checkNode" => Function::new(|[owner, node, run]| worker::check_node(&owner, &node, &run)),
        "checkWorker" => Function::new(|[options, worker_type, is_scoped]| {
            let defined = worker::define(&options, &worker_type, is_scoped.is_truthy())?;
            let handlers = defined.handlers.into_iter().map(|(node, run)| array![node, run]);
            Ok(object! {
                "handlers" => Value::from_iter(handlers),
                "capabilities" => Value::from_iter(defined.capabilities),
            })
        }),
        _ => return None,
    })
}
