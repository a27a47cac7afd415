//! The `messages` of a request.

use std::mem::take;

use super::KIND;
use crate::error::Result;
use crate::value::{Object, Value, json};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::content::{Media, Part, Source, text_of};
use crate::workers::infer::input::message;
use crate::workers::infer::providers::history::{Turn, Vocabulary};
use crate::workers::infer::providers::presets::{Dialect, Replay};
use crate::workers::infer::providers::request::Request;

pub fn write(request: &Request) -> Result<Vec<Value>> {
    let vocabulary = Vocabulary {
        text: |text| object! { "type" => "text", "text" => text },
        shares_text_parts: true,
        media: &|media| media_part(media, request.dialect),
        result_parts: &[
            ("image_url", "image_url"),
            ("file", "file"),
            ("input_audio", "input_audio"),
        ],
    };
    let (mut messages, mut attachments) = (Vec::new(), Vec::new());
    for (at, turn) in request.turns.iter().enumerate() {
        messages.push(match turn.role {
            "tool" => tool_message(turn, request, &vocabulary, &mut attachments)?,
            "assistant" => assistant_message(turn, request, &vocabulary)?,
            role => message(role, turn.string_or_blocks(&vocabulary)?),
        });
        // Nothing may come between the results of one turn's calls.
        if !attachments.is_empty() && !request.turns.get(at + 1).is_some_and(Turn::is_tool_result) {
            messages.push(message("user", take(&mut attachments)));
        }
    }
    Ok(messages)
}

fn media_part(media: &Media, dialect: &Dialect) -> Option<Value> {
    let part = |kind: &str, detail: Value| Some(object! { "type" => kind, kind => detail });
    match (&media.source, media.media_type.as_str()) {
        _ if media.is_image() => part("image_url", object! { "url" => media.url() }),
        _ if media.is_pdf() && dialect.has_document_parts => {
            part("document_url", media.url().into())
        }
        (Source::Base64(_), _) if media.is_pdf() => {
            part("file", object! { "filename" => media.file_name(), "file_data" => media.url() })
        }
        (Source::Base64(data), audio @ ("audio/wav" | "audio/mpeg")) => {
            let format = if audio == "audio/wav" { "wav" } else { "mp3" };
            part("input_audio", object! { "data" => data, "format" => format })
        }
        _ => None,
    }
}

/// A tool message takes only text, so its images and files go to `attachments`.
fn tool_message(
    turn: &Turn,
    request: &Request,
    vocabulary: &Vocabulary,
    attachments: &mut Vec<Value>,
) -> Result<Value> {
    let id = INPUT.text(&turn.call_id, "tool message metadata.actionRequestId")?;
    let id = request.dialect.call_ids.fit(&id);
    let mut content = turn.content.clone();
    if let Some(given) = content.items()? {
        let mut blocks = Vec::new();
        for part in turn.parts()? {
            let attachment =
                if let Part::Media(media) = &part { (vocabulary.media)(media) } else { None };
            blocks.push(match attachment {
                Some(attachment) => {
                    let label = format!("Returned by the tool call {id}, as data:");
                    attachments.extend([(vocabulary.text)(label.into()), attachment]);
                    (vocabulary.text)("[A file, which follows the tool results.]".into())
                }
                None => turn.block(part, vocabulary)?,
            });
        }
        let is_unchanged =
            !given.is_empty() && given.iter().zip(&blocks).all(|(given, block)| given.is(block));
        if !is_unchanged {
            content = as_string_if_text(blocks)?;
        }
    }
    Ok(object! { "role" => "tool", "content" => content, "tool_call_id" => id })
}

/// Many servers take only a string here.
fn as_string_if_text(blocks: Vec<Value>) -> Result<Value> {
    let mut lines = Vec::new();
    for block in &blocks {
        if block.get("type")? != "text".into() {
            return Ok(blocks.into());
        }
        lines.push(text_of(&array![block])?.to_string());
    }
    Ok(lines.join("\n").into())
}

fn assistant_message(turn: &Turn, request: &Request, vocabulary: &Vocabulary) -> Result<Value> {
    let keys = ["provider", "server", "reasoningContent", "messageFields", "callFields"];
    let [provider, server, reasoning, message_fields, call_fields] = turn.metadata.fields(keys)?;
    let Dialect { replay, call_ids, .. } = request.dialect;
    // The reasoning beside tool calls names no server, as the JS package has it.
    let is_own = provider == KIND.into()
        && *replay != Replay::Dropped
        && server
            .as_text()
            .map_or(!request.has_preset || *replay == Replay::Required, |it| it == request.server);
    let reasoning = Some(reasoning).filter(|it| is_own && it.is_string());

    let content = turn.string_or_blocks(vocabulary)?;
    let mut wire = Object::from_iter([("role", "assistant")]);
    wire.insert(
        "content",
        if content.is_truthy() || turn.calls.is_empty() { content } else { Value::Null },
    );
    wire.insert_defined(
        "reasoning_content",
        reasoning.or((*replay == Replay::Required).then(|| "".into())),
    );
    let mut calls = Vec::new();
    for call in &turn.calls {
        let arguments = json::stringify_unread(&call.arguments)?;
        calls.push(object! {
            "id" => call_ids.fit(&call.id),
            "type" => "function",
            "function" => object! { "name" => &call.name, "arguments" => arguments },
            "extra_content" =>? is_own.then(|| call_fields.own_path(&[call.id.clone(), "extra_content".into()])).transpose()?,
        });
    }
    wire.insert_defined("tool_calls", Some(calls).filter(|calls| !calls.is_empty()));
    if is_own {
        let keys = ["reasoning", "reasoning_details", "extra_content", "thinking"];
        let [fields @ .., thinking] = message_fields.fields(keys)?;
        keys.into_iter().zip(fields).for_each(|(key, field)| wire.insert_defined(key, field));
        if let Some(thinking) = thinking.items()? {
            wire.insert(
                "content",
                Value::from_iter(thinking.iter().cloned().chain(turn.blocks(vocabulary)?)),
            );
        }
    }
    Ok(wire.into())
}
