//! Running a [`Plan`](super::Plan).
//!
//! `evaluation` computes what one Graph's leaves need, by way of `solver`, and `progress` is the
//! outer Loop's state machine. These are synchronous. `execution` drives them, with hooks and
//! `saves`.

mod evaluation;
mod execution;
mod perform;
mod progress;
mod saves;
mod solver;
mod waves;

pub use evaluation::{Decision, Evaluation};
pub use execution::{Execution, Scheduler};
pub use perform::{Calls, perform};
pub use progress::{Phase, Progress};
