//! The `input` of a request.

use std::collections::HashMap;

use super::{KIND, client_tool, id_key};
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::content::{Media, Source};
use crate::workers::infer::input::message;
use crate::workers::infer::providers::history::{IdRule, Turn, Vocabulary};
use crate::workers::infer::providers::request::Request;
use crate::workers::infer::reply::ActionRequest;

const IDS: IdRule = IdRule::AtMost(64);

const GIVEN: Vocabulary = Vocabulary {
    text: |text| object! { "type" => "input_text", "text" => text },
    shares_text_parts: false,
    media: &media_part,
    result_parts: &[("input_text", "text"), ("input_image", "type"), ("input_file", "type")],
};

const SAID: Vocabulary = Vocabulary {
    text: |text| object! { "type" => "output_text", "text" => text },
    media: &|_| None,
    ..GIVEN
};

pub fn write(request: &Request) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    // The replayed items by the id under which they are answered.
    let mut asked = HashMap::new();
    for turn in &request.turns {
        match turn.role {
            "tool" => items.push(output_item(turn, &asked)?),
            "assistant" => match turn.replayed(KIND, "items")? {
                Some(own) if turn.metadata.get("server")? == (&request.server).into() => {
                    for item in own.iter() {
                        let kind = item.get("type")?.as_text().unwrap_or_default();
                        asked.extend(
                            item.get(id_key(&kind))?.as_text().map(|id| (id, item.clone())),
                        );
                    }
                    items.extend(replayable(&own)?);
                }
                _ => {
                    if turn.content.is_truthy() {
                        items.push(message("assistant", turn.string_or_blocks(&SAID)?));
                    }
                    items.extend(turn.calls.iter().map(call_item).collect::<Result<Vec<_>>>()?);
                }
            },
            role => items.push(message(role, turn.string_or_blocks(&GIVEN)?)),
        }
    }
    Ok(items)
}

pub fn call_item(call: &ActionRequest) -> Result<Value> {
    Ok(object! {
        "type" => "function_call",
        "call_id" => IDS.fit(&call.id),
        "name" => &call.name,
        "arguments" => json::stringify_unread(&call.arguments)?,
    })
}

/// The vendor refuses reasoning that it would have to look up or that leads to nothing, and then
/// also the ids of the items that belonged with it.
fn replayable(items: &[Value]) -> Result<Vec<Value>> {
    let (mut kept, mut has_gap, mut answered_count) = (Vec::new(), false, 0);
    for item in items {
        let [kind, encrypted, content] = item.fields(["type", "encrypted_content", "content"])?;
        match kind.as_text().as_deref() {
            Some("reasoning") => {
                has_gap = !encrypted.is_truthy() && content.items()?.is_none_or(|it| it.is_empty());
                kept.extend((!has_gap).then(|| item.clone()));
                continue;
            }
            Some("message" | "function_call") if has_gap => {
                kept.push(item.spread(&object! { "id" => () })?)
            }
            _ => kept.push(item.clone()),
        }
        answered_count = kept.len();
    }
    kept.truncate(answered_count);
    Ok(kept)
}

fn output_item(turn: &Turn, asked: &HashMap<Text, Value>) -> Result<Value> {
    let id = INPUT.text(&turn.call_id, "tool message metadata.actionRequestId")?;
    let [kind, caller] = Value::from(asked.get(&id)).fields(["type", "caller"])?;
    let id = if kind.is_defined() { id } else { IDS.fit(&id) };
    let kind = kind.as_text().unwrap_or_default();
    let output = object! { "output" => turn.string_or_blocks(&GIVEN)? };
    let (output_type, fields) = match client_tool(&kind) {
        // Each of these tools has a result of its own shape, which the caller writes as JSON.
        Some(tool) => {
            let fields = turn.content.as_text().and_then(|text| json::parse(&text).ok());
            (tool.output_type, fields.filter(Value::is_object).unwrap_or(output))
        }
        None if kind == "custom_tool_call" => ("custom_tool_call_output", output),
        None => ("function_call_output", output),
    };
    fields.spread(&object! { "type" => output_type, id_key(output_type) => id, "caller" =>? caller.present() })
}

fn media_part(media: &Media) -> Option<Value> {
    Some(match &media.source {
        _ if media.is_image() => {
            object! { "type" => "input_image", "image_url" => media.url(), "detail" => "auto" }
        }
        _ if media.media_type.starts_with("audio/") || media.media_type.starts_with("video/") => {
            return None;
        }
        Source::Url(url) => object! { "type" => "input_file", "file_url" => url },
        Source::Base64(_) => {
            object! { "type" => "input_file", "filename" => media.file_name(), "file_data" => media.url() }
        }
    })
}
