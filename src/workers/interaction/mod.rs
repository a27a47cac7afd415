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
mod ports;
mod safe_error;
pub mod tool;
pub mod web_search;

use crate::error::Result;
use crate::value::Value;

/// Whether `error` says that the tool or the MCP server which `input` names is denied or missing.
pub fn is_refusal(node: &str, input: &Value, error: &Value) -> Result<bool> {
    let (permission, unknown, name) = match node {
        "INTERACTION.ACT.TOOL" => ("tools", tool::UNKNOWN, input.get("call")?.get("name")?),
        "INTERACTION.ACT.MCP" => ("mcp", mcp::UNKNOWN, input.get("server")?),
        _ => return Ok(false),
    };
    let ([kind, message], name) = (error.fields(["name", "message"])?, name.as_text());
    let Some((message, name)) = message.as_text().zip(name) else { return Ok(false) };
    let is_denied = kind == "PermissionDeniedError".into()
        && message.ends_with(&format!(" {permission}:{name}"));
    Ok(is_denied || message.strip_prefix(unknown) == Some(&name))
}
