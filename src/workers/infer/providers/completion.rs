//! A vendor's reply in Ditto's terms, and the readers that the protocols share.
//!
//! Servers write `null` for whatever they have nothing to say about, so here it counts as absent.

use std::rc::Rc;

use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::reply::{ActionRequest, Reply};

pub struct Completion {
    pub content: Value,
    /// What must be sent back with the message to continue from it.
    pub metadata: Option<Value>,
    pub calls: Vec<ActionRequest>,
    pub finish_reason: &'static str,
}

/// The `SampleOutput`. A reply that cannot be used was still paid for, so its error has the usage.
pub fn output(completion: Result<Completion>, usage: Result<Option<Value>>) -> Result<Value> {
    let known = usage.clone().unwrap_or_default();
    let output = completion.and_then(|completion| completion.into_output(usage?));
    output.map_err(|error| error.with_detail(object! { "usage" =>? known }))
}

impl Completion {
    /// Held to the same checks as the output of a host's own provider.
    fn into_output(self, usage: Option<Value>) -> Result<Value> {
        let has_calls = !self.calls.is_empty();
        // Many servers report an ordinary stop beside their tool calls.
        let stops_to_act = has_calls && self.finish_reason == "stop";
        let output = object! {
            "message" => object! {
                "role" => "assistant",
                "content" => self.content,
                "metadata" =>? self.metadata,
            },
            "finishReason" => if stops_to_act { "action_request" } else { self.finish_reason },
            "actionRequests" =>? has_calls.then(|| Value::from_iter(&self.calls)),
            "usage" =>? usage,
        };
        Reply::read(&output)?;
        Ok(output)
    }
}

/// A call that the model made, with its parts checked.
pub fn call(id: &Value, name: &Value, arguments: Value) -> Result<ActionRequest> {
    let (id, name) = (REPLY.text(id, "tool call id")?, REPLY.text(name, "tool name")?);
    REPLY.object(&arguments, "tool arguments")?;
    Ok(ActionRequest { id, name, arguments })
}

/// Parses the JSON text of a call's arguments. A tool without parameters may come with none.
pub fn parse_arguments(text: &str) -> Result<Value> {
    if text.trim_ascii().is_empty() {
        return Ok(object! {});
    }
    let invalid = || REPLY.error("Tool arguments are cut off, or are not a JSON object");
    json::parse(text).ok().filter(Value::is_object).ok_or_else(invalid)
}

/// The named fields of an object that may be absent.
pub fn fields_if_any<const N: usize>(
    value: &Value,
    label: &str,
    keys: [&str; N],
) -> Result<[Value; N]> {
    value.present().map_or(Ok(()), |value| REPLY.object(value, label))?;
    value.fields(keys)
}

pub fn list_if_any(value: &Value, label: &str) -> Result<Rc<Vec<Value>>> {
    value.present().map_or(Ok(Rc::default()), |value| REPLY.list(value, label))
}

pub fn string_if_any(value: &Value, label: &str) -> Result<Option<Text>> {
    value.present().map(|value| REPLY.string(value, label)).transpose()
}

/// The named token counters of a vendor's usage object.
pub fn counters<const N: usize>(usage: &Value, keys: [&str; N]) -> Result<[Option<i64>; N]> {
    let mut counts = [None; N];
    for (at, count) in REPLY.fields(usage, "usage", keys)?.iter().enumerate() {
        counts[at] = count.present().map(|it| REPLY.integer(it, keys[at], 0..)).transpose()?;
    }
    Ok(counts)
}
