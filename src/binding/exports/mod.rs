//! What JavaScript can call: `exports![open]` in `branch.rs` is `core.branch.open` there.
//!
//! An export converts its arguments, calls the core and converts the result. It holds no rule.
//! [`super::export`] says which signatures it may have.

#![allow(clippy::too_many_arguments, reason = "a field of an object would cost a crossing")]

mod agent;
mod ai_sdk;
mod branch;
mod budget;
mod check;
mod checkpoint;
mod conductor;
mod config;
mod context;
mod context_parts;
mod flows;
mod graph;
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
mod server;
mod sqlite;
mod telemetry;
mod transport;
mod value;
mod worker;

areas![
    agent,
    ai_sdk,
    branch,
    budget,
    check,
    checkpoint,
    conductor,
    config,
    context,
    context_parts,
    flows,
    graph,
    http,
    infer,
    interaction,
    log,
    memory,
    payload,
    providers,
    redis,
    retrieval,
    runs,
    runtime,
    sandbox,
    server,
    sqlite,
    telemetry,
    transport,
    value,
    worker,
];
