//! The formats of checkpoints. The host stores them, and `runtime::graph::waves` makes them.
//!
//! Their digests must equal those of the JavaScript package bit for bit, since either may have to
//! resume what the other saved.

mod canonical;
mod envelope;
mod graph;

pub use canonical::Json;
pub use envelope::Envelope;
pub use graph::{GraphState, INVALID_SET};
