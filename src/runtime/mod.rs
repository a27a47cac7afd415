//! Workers, routing, Graphs and Loops.
//!
//! The router and the schedule are plain state machines over integers, which `js/runtime` drives.
//! What has to wait for the host between its steps is an `async fn`.

pub mod attempts;
pub mod backoff;
pub mod branch;
pub mod budget;
pub mod code_graph;
pub mod idempotency;
pub mod loops;
pub mod observer;
pub mod payload;
pub mod queue;
pub mod router;
pub mod routing;
pub mod schedule;
pub mod worker;
