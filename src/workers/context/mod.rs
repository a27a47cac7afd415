//! The CONTEXT Worker.

mod errors;
pub mod policy;
