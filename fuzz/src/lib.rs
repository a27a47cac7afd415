//! What the fuzz targets check.

#[macro_use]
extern crate ditto;

use ditto::internals::*;
use ditto::value;

pub mod definition;
mod echo;
pub mod envelope;
pub mod mutator;
pub mod provider;
pub mod resume;
