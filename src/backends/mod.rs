//! The built-in backends: the only code that does I/O of its own, and that leaves the host's thread.

pub mod http;
mod io;
pub mod redis;
mod tls;
pub mod sqlite;

pub use io::Io;
