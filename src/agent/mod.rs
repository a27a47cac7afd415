//! `agent.json`: compiling a definition, and running it.
//!
//! `compile` checks a definition once and turns it into a [`Plan`], in which every name is a
//! number and every Graph is one flat list of leaves. `run` accepts only a plan.

pub mod cache;
pub mod code_run;
pub mod compile;
mod conversation;
pub mod diagnostic;
pub mod expression;
pub mod failures;
pub mod outline;
pub mod plan;
pub mod preflight;
mod report;
pub mod run;
mod source;
#[cfg(test)]
mod tests;

pub use plan::Plan;
pub use source::plain_copy;
