//! The built-in backends: the only code that does I/O of its own, and that leaves the host's thread.

pub mod hosted;
pub mod http;
mod io;
pub mod memory;
pub mod redis;
pub mod sqlite;
mod tls;

pub use io::Io;
