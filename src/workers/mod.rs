//! The built-in Workers.

pub mod context;
