//! The conductor and the journal, with no Node.js: a scripted host, a storage in memory, and a seed
//! that picks the order of completions, the failures and the moment of a crash.

mod host;
mod memory;
mod scenarios;
pub mod storage;
mod values;
mod world;
