//! The INTERACTION Worker: tools, MCP servers, observations and output.
//!
//! A business failure comes back as data. Bad input, a denial, a malformed answer and whatever a
//! callback throws fail the call, unless it asks for its mistakes to be reported. Payloads are
//! checked and passed on by identity.

pub mod brave;
mod check;
pub mod commands;
pub mod external_result;
pub mod feedback;
pub mod mcp;
pub mod mcp_rules;
mod mistake;
pub mod observe;
pub mod output;
pub mod permit;
mod ports;
pub mod safe_error;
pub mod tool;
pub mod web_search;
