//! The predefined flows.

use crate::flows::{context, react};
use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "rag" => Function::task(|[runtime, input]| context::rag(runtime, input)),
        "skill" => Function::task(|[runtime, input]| context::skill(runtime, input)),
        "toolCall" => Function::task(|[runtime, input]| context::tool_call(runtime, input)),
        "mcp" => Function::task(|[runtime, input]| context::mcp(runtime, input)),
        "react" => Function::task(|[host, input, config, timeout]| {
            react::run(host, input, config, timeout)
        }),
        _ => return None,
    })
}
