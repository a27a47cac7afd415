//! Stores in a SQLite file. `file`, `database` and `group` serve any such store.

mod database;
mod failure;
mod file;
mod group;
pub mod memory;
pub mod runs;
