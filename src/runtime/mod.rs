//! Workers, routing, Graphs and Loops.
//!
//! The router is a plain state machine over integers, which `js/runtime` drives. What has to wait
//! for the host between its steps is an `async fn`, such as the conductor in `graph`.

pub mod attempts;
pub mod backoff;
pub mod branch;
pub mod budget;
pub mod code_graph;
pub mod graph;
pub mod idempotency;
pub mod loops;
pub mod observer;
pub mod payload;
pub mod queue;
pub mod reconcile;
pub mod recovery;
pub mod router;
pub mod routing;
pub mod schedule;
pub mod worker;
