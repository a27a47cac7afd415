//! Stores in a SQLite file. All but `memory` and `runs` serves any such store.

mod database;
mod failure;
mod file;
mod group;
mod locks;
pub mod memory;
mod presence;
pub mod runs;
mod unused_space;
mod wipe;
