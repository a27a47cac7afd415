//! The built-in Workers.

pub mod context;

pub mod infer;
