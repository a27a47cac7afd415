//! The `prompt` of a call.

use super::KIND;
use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::check::INPUT;
use crate::workers::infer::content::{Media, Source, text_of};
use crate::workers::infer::input::message;
use crate::workers::infer::providers::history::{IdRule, Turn, Vocabulary};
use crate::workers::infer::providers::request::Request;

pub fn write(request: &Request, version: u8, to_url: &Value) -> Result<Vec<Value>> {
    let in_message = Vocabulary {
        text: |text| object! { "type" => "text", "text" => text },
        shares_text_parts: true,
        media: &|media| file_part(media, version, to_url),
        result_parts: &[],
    };
    let in_result = Vocabulary {
        media: &|media| {
            if version >= 4 {
                file_part(media, version, to_url)
            } else {
                early_result_part(media, version)
            }
        },
        ..in_message
    };
    let mut prompt = Vec::new();
    // Some vendors want the results of one turn's calls in one message.
    for turns in
        request.turns.chunk_by(|left, right| left.is_tool_result() && right.is_tool_result())
    {
        let turn = &turns[0];
        let content: Value = match turn.role {
            "system" => text_of(&turn.content)?.into(),
            "tool" => turns.iter().map(|it| tool_result(it, &in_result)).collect::<Result<_>>()?,
            "assistant" => assistant_parts(turn, request, &in_message)?.into(),
            _ => turn.blocks(&in_message)?.into(),
        };
        prompt.extend((content != array![]).then(|| message(turn.role, content)));
    }
    Ok(prompt)
}

fn assistant_parts(turn: &Turn, request: &Request, vocabulary: &Vocabulary) -> Result<Vec<Value>> {
    if let Some(parts) = turn.replayed(KIND, "parts")?
        && turn.metadata.get("server")? == (&request.server).into()
    {
        return Ok(parts.to_vec());
    }
    let calls = turn.calls.iter().map(|call| {
        object! {
            "type" => "tool-call",
            "toolCallId" => IdRule::Word.fit(&call.id),
            "toolName" => &call.name,
            "input" => &call.arguments,
        }
    });
    Ok(turn.blocks(vocabulary)?.into_iter().chain(calls).collect())
}

fn tool_result(turn: &Turn, vocabulary: &Vocabulary) -> Result<Value> {
    let id = INPUT.text(&turn.call_id, "tool message metadata.actionRequestId")?;
    let kind = match turn.content.is_string() {
        true if turn.is_error()? => "error-text",
        true => "text",
        false => "content",
    };
    Ok(object! {
        "type" => "tool-result",
        "toolCallId" => IdRule::Word.fit(&id),
        "toolName" => INPUT.text(&turn.tool_name, "tool metadata.name")?,
        "output" => object! { "type" => kind, "value" => turn.string_or_blocks(vocabulary)? },
    })
}

fn file_part(media: &Media, version: u8, to_url: &Value) -> Option<Value> {
    let (kind, data) = match &media.source {
        Source::Base64(data) => ("data", data.clone()),
        Source::Url(url) => ("url", to_url.call(&[url.into()]).ok()?),
    };
    Some(object! {
        "type" => "file",
        "mediaType" => &media.media_type,
        "filename" =>? media.name.clone(),
        "data" => if version >= 4 { object! { "type" => kind, kind => data } } else { data },
    })
}

/// Before version 4, a tool's result had parts of its own.
fn early_result_part(media: &Media, version: u8) -> Option<Value> {
    let sort = if media.is_image() { "image" } else { "file" };
    match &media.source {
        Source::Base64(data) => {
            let kind = if version == 2 { "media".into() } else { format!("{sort}-data") };
            Some(object! { "type" => kind, "data" => data, "mediaType" => &media.media_type })
        }
        Source::Url(url) => {
            (version > 2).then(|| object! { "type" => format!("{sort}-url"), "url" => url })
        }
    }
}
