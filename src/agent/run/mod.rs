//! Running a [`Plan`](super::Plan).
//!
//! `evaluation` computes what one Graph's leaves need, and `progress` is the outer Loop's state
//! machine. Both are synchronous. `execution` drives them, with hooks and with `saves`.

mod evaluation;
mod execution;
mod progress;
mod saves;

pub use evaluation::{Decision, Evaluation};
pub use execution::{Execution, Scheduler};
pub use progress::{Phase, Progress};
