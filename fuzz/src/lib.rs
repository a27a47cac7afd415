//! What the fuzz targets check.

#[macro_use]
extern crate ditto;

use ditto::internals::*;
use ditto::value;

pub mod conversation;
pub mod definition;
mod echo;
pub mod envelope;
pub mod journal;
#[path = "../../src/runs/tests/memory.rs"]
mod memory;
pub mod mutator;
pub mod provider;
pub mod resume;
#[path = "../../src/runs/tests/world.rs"]
#[allow(dead_code, reason = "the unit tests use the rest")]
mod world;
