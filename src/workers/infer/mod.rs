//! The INFER Worker: model calls, reasoning strategies and their cache.

pub mod check;
pub mod input;
pub mod reply;
pub mod usage;
