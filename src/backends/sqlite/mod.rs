//! Stores in a SQLite file. `file` and `database` serve any such store.

mod database;
mod failure;
mod file;
pub mod memory;
pub mod runs;
