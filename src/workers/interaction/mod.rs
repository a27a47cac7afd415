//! The INTERACTION Worker: tools, MCP servers, observations and output.
//!
//! Only a business failure comes back as data. Bad input, a denial, a malformed answer and
//! whatever a callback throws all fail the call. Payloads are checked and passed on by identity.

pub mod brave;
mod check;
pub mod commands;
mod external_result;
pub mod mcp;
pub mod observe;
pub mod output;
pub mod permit;
mod ports;
mod safe_error;
pub mod tool;
pub mod web_search;
