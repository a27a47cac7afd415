//! Ids for the calls that a model asks for. Vendors refuse a history in which one is empty or repeated.

use std::collections::HashSet;
use std::iter::repeat_with;

use crate::error::Result;
use crate::value::{Text, Value};

/// Nine letters and digits are an id that every vendor takes.
pub fn fresh() -> Text {
    repeat_with(fastrand::alphanumeric).take(9).collect::<String>().into()
}

/// A provider's `output`, with a fresh id for each call that lacks one or repeats one of the reply
/// or of the `input`. Whatever else is wrong with it is left for the reply's check.
pub fn mended(output: Value, input: &Value) -> Result<Value> {
    let Some(requests) = output.get("actionRequests")?.items()? else { return Ok(output) };
    let mut used = answered_in(&input.get("messages")?)?;
    let mut mended = requests.to_vec();
    let mut has_changed = false;
    for request in mended.iter_mut().filter(|request| request.is_object()) {
        if !request.get("id")?.as_nonblank().is_some_and(|id| used.insert(id)) {
            *request = request.spread(&object! { "id" => fresh() })?;
            has_changed = true;
        }
    }
    if has_changed { output.spread(&object! { "actionRequests" => mended }) } else { Ok(output) }
}

fn answered_in(messages: &Value) -> Result<HashSet<Text>> {
    let messages = messages.rows(["role", "metadata"], [])?.unwrap_or_default().into_iter();
    let results = messages.filter(|(_, [role, _], _)| *role == "tool".into());
    let metadata: Value = results.map(|(_, [_, metadata], _)| metadata).collect();
    let ids = metadata.rows(["actionRequestId"], [])?.unwrap_or_default();
    Ok(ids.iter().filter_map(|(_, [id], _)| id.as_text()).collect())
}
