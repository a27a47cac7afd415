//! Checkpoints. The host stores them; we decide what is in them and when they are made.
//!
//! Their digests must equal those of the JavaScript package bit for bit, since either may have to
//! resume what the other saved.

mod canonical;
mod envelope;
pub mod graph;
pub mod reconcile;

pub use canonical::Json;
pub use envelope::Envelope;
