//! `INTERACTION.OBSERVE`: turns an external result into the tool message that a model reads.

use super::external_result::ExternalResult;
use crate::error::Result;
use crate::value::Value;

pub fn observe(result: &Value) -> Result<Value> {
    let result = ExternalResult::read_as_json(result)?;
    let message = object! {
        "role" => "tool",
        "name" => &result.source,
        "content" => message_content(parts(&result)?)?,
    };
    Ok(object! {
        "callId" => result.call_id,
        "source" => result.source,
        "status" => result.status,
        "message" => message,
        "structuredContent" =>? result.structured_content,
        "references" =>? result.references,
        "error" =>? result.error,
        "metadata" =>? result.metadata,
    })
}

fn parts(result: &ExternalResult) -> Result<Vec<Value>> {
    let text = |text: Value| object! { "type" => "text", "text" => text };
    let json = |data: &Value| object! { "type" => "json", "data" => data };
    let mut parts = Vec::new();
    if let Some(error) = result.error.as_ref().filter(|_| result.status != "success") {
        parts.push(text(format!("{}: {}: {}", result.status, error.code, error.message).into()));
    }
    if result.content.is_string() {
        parts.push(text(result.content.clone()));
    } else if let Some(own) = own_parts(&result.content)? {
        parts.extend(own);
    } else {
        parts.extend(result.content.defined().map(json));
    }
    parts.extend(result.structured_content.defined().map(json));
    let references = result.references.items()?.unwrap_or_default();
    parts.extend(references.iter().map(|it| object! { "type" => "reference", "reference" => it }));
    Ok(parts)
}

/// The elements of `content`, if it is an array and each of them has a `type`.
fn own_parts(content: &Value) -> Result<Option<Vec<Value>>> {
    let Some(rows) = content.rows([], ["type"])? else { return Ok(None) };
    Ok(rows.into_iter().map(|(part, [], [has_type])| has_type.then_some(part)).collect())
}

fn message_content(parts: Vec<Value>) -> Result<Value> {
    if let [only] = &parts[..] {
        let [kind, text] = only.fields(["type", "text"])?;
        if kind == "text".into() {
            return Ok(text);
        }
    }
    Ok(parts.into())
}
