//! What a run tells about itself: the log on stderr, and the spans for OpenTelemetry.

pub mod log;
pub mod spans;
