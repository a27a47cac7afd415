//! The built-in backends: the only code that does I/O of its own, and that leaves the host's thread.

mod io;

pub use io::Io;
