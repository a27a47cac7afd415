//! What JavaScript can call, by name: `<area>.<function>`.
//!
//! An export converts its arguments, calls the core and converts the result. It holds no rule.

mod agent;
mod branch;
mod budget;
mod check;
mod checkpoint;
mod config;
mod context;
mod context_parts;
mod flows;
mod http;
mod infer;
mod interaction;
mod log;
mod memory;
mod payload;
mod providers;
mod redis;
mod retrieval;
mod runs;
mod runtime;
mod sandbox;
mod sqlite;
mod telemetry;
mod transport;
mod value;
mod worker;

use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    let (area, name) = name.split_once('.')?;
    match area {
        "memory" => memory::find(name),
        "config" => config::find(name),
        "agent" => agent::find(name),
        "check" => check::find(name),
        "checkpoint" => checkpoint::find(name),
        "runtime" => runtime::find(name),
        "context" => context::find(name),
        "contextParts" => context_parts::find(name),
        "interaction" => interaction::find(name),
        "branch" => branch::find(name),
        "budget" => budget::find(name),
        "flows" => flows::find(name),
        "http" => http::find(name),
        "redis" => redis::find(name),
        "infer" => infer::find(name),
        "log" => log::find(name),
        "payload" => payload::find(name),
        "providers" => providers::find(name),
        "sandbox" => sandbox::find(name),
        "sqlite" => sqlite::find(name),
        "retrieval" => retrieval::find(name),
        "telemetry" => telemetry::find(name),
        "transport" => transport::find(name),
        "value" => value::find(name),
        "worker" => worker::find(name),
        _ => None,
    }
}
