//! Workers, routing, Graphs and Loops.

pub mod payload;
pub mod worker;
