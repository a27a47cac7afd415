//! The built-in Workers.
