//! A model call whose text is forwarded as it arrives.

use super::call::Call;
use super::check::REPLY;
use crate::error::Result;
use crate::value::Value;

/// The provider's reply, unchecked. A provider that cannot stream gives its text in one piece.
pub async fn read(call: &Call, provider: Value, request: Value) -> Result<Value> {
    if provider.get("stream")?.is_nullish() {
        let output = call.deadline.invoke(provider, "invoke", request).await?;
        let content = output.get("message")?.get("content")?;
        if content.is_string() {
            forward(call, &content)?;
        }
        return Ok(output);
    }
    let events = call.host.call_method("openStream", &[provider, request])?;
    let output = read_events(call, &events).await;
    events.call_method("close", &[])?;
    output
}

async fn read_events(call: &Call, events: &Value) -> Result<Value> {
    let mut result = None;
    loop {
        let [done, event] =
            events.call_method_async("next", &[]).await?.fields(["done", "value"])?;
        if done.is_truthy() {
            return Ok(result.into());
        }
        REPLY.ensure(result.is_none(), "Provider emitted after terminal result")?;
        let [kind, delta, index, output] = event.fields(["type", "delta", "index", "output"])?;
        match (kind.as_text().as_deref(), delta.is_string()) {
            (Some("result"), _) => result = Some(output),
            (Some("text_delta"), true) => forward(call, &delta)?,
            (Some("reasoning_delta"), true) => {}
            (Some("action_delta"), true) => {
                let is_index = index.as_integer().is_some_and(|index| index >= 0);
                REPLY.ensure(is_index, "Invalid action delta index")?;
            }
            _ => return Err(REPLY.error("Unknown provider stream event")),
        }
    }
}

fn forward(call: &Call, delta: &Value) -> Result<()> {
    call.deadline.check()?;
    call.emit("text_delta", Some(("delta", delta)))
}
