//! Ready-made sequences of public Nodes. They are not Nodes, keep no state and never retry.

pub mod context;
pub mod react;

const TOOL: &str = "INTERACTION.ACT.TOOL";
const MCP: &str = "INTERACTION.ACT.MCP";
const OBSERVE: &str = "INTERACTION.OBSERVE";
