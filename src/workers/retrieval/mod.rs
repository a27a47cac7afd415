//! The rules of `@codesoul-co/ditto-retrieval`: the `RETRIEVAL.SEARCH` Node, and the providers
//! from which a search is composed.
//!
//! There is no index here. Every search ends in a host callback, and the content of a query or a
//! candidate is passed on unread unless a provider needs it as text or as a vector.

pub mod adapters;
pub mod backends;
pub mod defaults;
pub mod embedding;
mod errors;
pub mod http;
pub mod hybrid;
pub mod node;
mod output;
mod ports;
pub mod registry;
mod request;
pub mod rerank;

pub use output::Output;
pub use ports::Context;
