//! The built-in Workers.

pub mod context;

pub mod infer;

pub mod interaction;
pub mod memory;
pub mod node_result;
pub mod retrieval;
