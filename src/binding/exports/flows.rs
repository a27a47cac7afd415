//! The predefined flows.

use crate::error::Result;
use crate::flows::{context, react};
use crate::value::Value;

exports![rag, skill, tool_call, mcp, react];

async fn rag(runtime: Value, input: Value) -> Result<Value> {
    context::rag(runtime, input).await
}

async fn skill(runtime: Value, input: Value) -> Result<Value> {
    context::skill(runtime, input).await
}

async fn tool_call(runtime: Value, input: Value) -> Result<Value> {
    context::tool_call(runtime, input).await
}

async fn mcp(runtime: Value, input: Value) -> Result<Value> {
    context::mcp(runtime, input).await
}

async fn react(host: Value, input: Value, config: Value, timeout: Value) -> Result<Value> {
    react::run(host, input, config, timeout).await
}
