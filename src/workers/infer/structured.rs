//! Asking a model for a JSON object, and reading its answer.

use super::check::{REPLY, infer_error};
use super::content::text_of;
use super::embedded_json;
use super::input::{Message, message};
use super::reply::Reply;
use crate::error::Result;
use crate::value::{Object, Text, Value, json};

/// The instructions, and the material to which they apply.
pub fn messages(instructions: String, payload: &Value) -> Result<Value> {
    Ok(array![message("system", instructions), message("user", json::stringify_unread(payload)?)])
}

/// Fails if the model ran out of tokens in the middle of `activity`.
pub fn require_complete(reply: &Reply, activity: &str) -> Result<()> {
    if reply.is_cut_off() {
        let problem = format!("{activity} requires a complete model response");
        return Err(infer_error("INCOMPLETE_MODEL_OUTPUT", problem));
    }
    Ok(())
}

/// The object that the reply spells.
pub fn parse(reply: &Reply) -> Result<Value> {
    parse_any(reply)
        .filter(Value::is_object)
        .ok_or_else(|| REPLY.error("Model must return a valid JSON object"))
}

/// [`parse`], for JSON of any type.
pub fn parse_any(reply: &Reply) -> Option<Value> {
    embedded_json::find(&text_of(&reply.message.content).ok()?)
}

/// An object of the answer, less those `optional` fields that are `null`: models write that for
/// "none".
pub fn part(value: &Value, label: &str, optional: &[&str]) -> Result<Value> {
    REPLY.object(value, label)?;
    let is_kept =
        |(key, field): &&(Text, Value)| !(field.is_nullish() && optional.contains(&key.as_str()));
    let entries = value.entries()?.unwrap_or_default();
    Ok(Object::from_distinct(entries.iter().filter(is_kept).cloned().collect()).into())
}

/// A message of the answer, of any role.
pub fn message_part(value: &Value) -> Result<Value> {
    Ok(Message::read(REPLY, &part(value, "message", &["metadata"])?)?.value)
}
