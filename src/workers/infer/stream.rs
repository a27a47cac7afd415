//! A model call whose deltas are forwarded as they arrive.

use super::call::Call;
use super::check::REPLY;
use super::providers::Delta;
use super::reply::Reply;
use crate::error::Result;
use crate::value::Value;

/// The provider's reply, unchecked.
pub async fn read(
    call: &Call,
    provider: Value,
    request: Value,
    branch: Option<usize>,
    mend: &dyn Fn(Value) -> Result<Value>,
) -> Result<Value> {
    let relay = Relay { call, branch: branch.into() };
    let events = call.host.call_method("openStream", &[provider.clone(), request.clone()])?;
    if events.is_undefined() {
        let output = mend(call.deadline.invoke(provider, "invoke", request).await?)?;
        relay.forward_whole(&output).await?;
        return Ok(output);
    }
    let output = relay.read_events(&events).await;
    events.call_method("close", &[])?;
    mend(output?)
}

struct Relay<'a> {
    call: &'a Call,
    /// A number, or `undefined`.
    branch: Value,
}

impl Relay<'_> {
    async fn read_events(&self, events: &Value) -> Result<Value> {
        let mut result = None;
        loop {
            let [done, event] =
                events.call_method_async("next", &[]).await?.fields(["done", "value"])?;
            if done.is_truthy() {
                return result
                    .ok_or_else(|| REPLY.error("The provider's stream ended without a result"));
            }
            REPLY.ensure(result.is_none(), "Provider emitted after terminal result")?;
            let [kind, delta, index, id, name, output] =
                event.fields(["type", "delta", "index", "id", "name", "output"])?;
            match (kind.as_text().as_deref(), delta.as_text()) {
                (Some("result"), _) => result = Some(output),
                (Some("text_delta"), Some(text)) => self.forward(Delta::Text(text)).await?,
                (Some("reasoning_delta"), Some(text)) => {
                    self.forward(Delta::Reasoning(text)).await?;
                }
                (Some("action_delta"), Some(arguments)) => {
                    let index = index.as_integer().filter(|&index| index >= 0);
                    let index = index.ok_or_else(|| REPLY.error("Invalid action delta index"))?;
                    self.forward(Delta::Action { index, id, name, arguments }).await?;
                }
                _ => return Err(REPLY.error("Unknown provider stream event")),
            }
        }
    }

    /// A provider that cannot stream gives its text, and each of its calls, in one piece.
    async fn forward_whole(&self, output: &Value) -> Result<()> {
        if let Some(text) = output.get("message")?.get("content")?.as_text() {
            self.forward(Delta::Text(text)).await?;
        }
        // The caller reports what is wrong with a reply.
        let reply = self.call.subscribers.wants_deltas.then(|| Reply::read(output).ok()).flatten();
        for (index, request) in (0..).zip(reply.map(|it| it.requests).unwrap_or_default()) {
            self.forward(Delta::of_whole_call(index, &request)?).await?;
        }
        Ok(())
    }

    /// `onDelta` gets every kind and sets the pace. A client's stream gets text, and is not awaited.
    async fn forward(&self, delta: Delta) -> Result<()> {
        let Self { call, branch } = self;
        if call.subscribers.wants_deltas {
            let delta = Value::from(delta).spread(&object! { "branch" =>? branch })?;
            call.host.call_method_async("forward", &[delta]).await?;
        } else if let Delta::Text(text) = delta {
            call.deadline.check()?;
            call.emit("text_delta", &[("delta", &text.into()), ("branch", branch)])?;
        }
        Ok(())
    }
}
