//! What a model sees of tools: the names that it is offered, and the message for each result.

use std::collections::HashSet;

use super::external_result::ExternalResult;
use super::tool::{MAX_NAME_LENGTH, is_name_character};
use crate::error::Result;
use crate::text::first_characters;
use crate::value::{Text, Value, json};
use crate::workers::infer::content::{Part, Source};

/// Characters of one result that a model is shown.
pub const DEFAULT_RESULT_LIMIT: usize = 100_000;

/// A shorter text may equal a field of the structured content by chance.
const MIN_COPY_LENGTH: usize = 32;

/// A name for `tool` that every vendor accepts: its own where that is valid and free, and else one
/// that is made from it. `server` is empty for a tool that has none.
pub fn offered_name(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> Text {
    let qualified = if server.is_empty() { tool.into() } else { format!("{server}_{tool}") };
    let plain = [tool, &qualified].map(respelled);
    let numbered = (0_u64..).map(|attempt| {
        let digest = json::sha256_hex(&format!("{server}/{tool}/{attempt}"));
        let stem = &plain[0][..plain[0].len().min(MAX_NAME_LENGTH - 9)];
        format!("{stem}_{}", &digest[..8])
    });
    let mut candidates = plain.iter().cloned().chain(numbered);
    candidates.find(|it| it.len() <= MAX_NAME_LENGTH && !is_taken(it)).unwrap_or_default().into()
}

/// Gemini wants a letter or `_` first.
fn respelled(name: &str) -> String {
    let name = name.replace(|it| !is_name_character(it), "_");
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    if starts_well { name } else { format!("_{name}") }
}

/// The message that answers the request `id` with an `ExternalResult`. Its content is a string
/// unless it has images or files, which do not count towards `limit`.
pub fn tool_message(id: &Text, name: &Text, result: &Value, limit: usize) -> Result<Value> {
    let result = ExternalResult::read_as_json(result)?;
    Ok(message(id, name, pieces(&result)?, result.status != "success", limit))
}

/// Like [`tool_message`], for bare content: a string, parts or data.
pub fn content_message(
    id: &Text,
    name: &Text,
    content: &Value,
    is_error: bool,
    limit: usize,
) -> Result<Value> {
    Ok(message(id, name, content_pieces(&content.json_form()?)?, is_error, limit))
}

/// The message that tells a model why its call has no result.
pub fn refusal(id: &Text, name: &Text, reason: &str) -> Value {
    message(id, name, vec![Piece::Text(reason.into())], true, DEFAULT_RESULT_LIMIT)
}

fn message(id: &Text, name: &Text, mut pieces: Vec<Piece>, is_error: bool, limit: usize) -> Value {
    pieces.retain(|piece| !piece.text().is_some_and(Text::is_blank));
    let metadata =
        object! { "actionRequestId" => id, "name" => name, "isError" =>? is_error.then_some(true) };
    object! { "role" => "tool", "content" => content(cut(pieces, limit)), "metadata" => metadata }
}

enum Piece {
    Text(Text),
    Media(Value),
}

impl Piece {
    fn data(value: &Value) -> Result<Self> {
        Ok(Self::Text(json::stringify(value)?.unwrap_or_default()))
    }

    fn text(&self) -> Option<&Text> {
        match self {
            Self::Text(text) => Some(text),
            Self::Media(_) => None,
        }
    }
}

fn pieces(result: &ExternalResult) -> Result<Vec<Piece>> {
    let (content, structured) = (result.content.snapshot()?, result.structured_content.snapshot()?);
    let mut pieces = content_pieces(&content)?;
    let unsaid = unsaid(&structured, &content, &pieces)?;
    pieces.extend(unsaid.as_ref().map(Piece::data).transpose()?);
    if let Some(references) = result.references.items()? {
        let mut said = HashSet::new();
        gather_strings(&structured, &mut said);
        for reference in references.iter() {
            let (reference, mut own) = (reference.json_form()?, HashSet::new());
            gather_strings(&reference, &mut own);
            if !own.is_subset(&said) {
                pieces.push(Piece::data(&reference)?);
            }
        }
    }
    if let Some(error) = result.error.as_ref().filter(|_| result.status != "success") {
        let line = format!("{}: {}: {}", result.status, error.code, error.message);
        pieces.insert(0, Piece::Text(line.into()));
    }
    Ok(pieces)
}

/// A list is taken for parts if it has one that is known, and any other for data.
fn content_pieces(content: &Value) -> Result<Vec<Piece>> {
    if let Some(text) = content.as_text() {
        return Ok(vec![Piece::Text(text)]);
    }
    let parts = if content.is_array() { Part::read_all(content, true)? } else { Vec::new() };
    let mut is_known = content.is_undefined() || content.is_array() && parts.is_empty();
    let mut pieces = Vec::new();
    for part in parts {
        let is_other = matches!(part, Part::Other(_));
        is_known |= !is_other;
        pieces.push(match part {
            Part::Text { text, .. } => Piece::Text(text.as_text().unwrap_or_default()),
            Part::Other(other) => Piece::data(&other)?,
            Part::Media(media) => {
                let kind = if media.is_image() { "image" } else { "file" };
                let (data, url) = match media.source {
                    Source::Base64(data) => (Some(data), None),
                    Source::Url(url) => (None, Some(url)),
                };
                Piece::Media(object! {
                    "type" => kind,
                    "mediaType" => media.media_type,
                    "data" =>? data,
                    "url" =>? url,
                    "name" =>? media.name,
                })
            }
        });
    }
    if is_known { Ok(pieces) } else { Ok(vec![Piece::data(content)?]) }
}

/// What `structured` adds to the content. MCP servers repeat it as JSON text, whole or item by item,
/// and wrap what is no object in a field. A command's output is one field among others.
fn unsaid(structured: &Value, content: &Value, pieces: &[Piece]) -> Result<Option<Value>> {
    let texts: Vec<_> = pieces.iter().filter_map(Piece::text).collect();
    if structured.is_undefined() || pieces.is_empty() {
        return Ok(structured.defined().cloned());
    }
    let parsed: Vec<_> = texts.iter().map(|text| json::parse(text).ok()).collect();
    let is_text = |at: usize, value: &Value| {
        value.as_text().as_ref() == Some(texts[at])
            || parsed[at].as_ref().is_some_and(|it| it.deep_equals(value) == Ok(true))
    };
    let is_whole_content = |value: &Value| {
        let is_each_text = matches!(value, Value::Array(items) if items.len() == texts.len()
            && items.iter().enumerate().all(|(at, item)| is_text(at, item)));
        is_each_text || value.deep_equals(content) == Ok(true)
    };
    let is_copy =
        |value: &Value| is_whole_content(value) || (0..texts.len()).any(|at| is_text(at, value));
    if is_copy(structured) {
        return Ok(None);
    }
    let Value::Object(fields) = structured else { return Ok(Some(structured.clone())) };
    if fields.len() == 1 && fields.iter().all(|(_, value)| is_copy(value)) {
        return Ok(None);
    }
    let long: HashSet<_> = texts.into_iter().filter(|it| it.len() >= MIN_COPY_LENGTH).collect();
    let is_new = |value: &Value| !matches!(value, Value::String(text) if long.contains(text));
    let rest = fields.iter().filter(|(_, value)| is_new(value));
    Ok(Some(Value::Object(std::rc::Rc::new(rest.cloned().collect()))))
}

fn gather_strings(value: &Value, found: &mut HashSet<Text>) {
    match value {
        Value::String(text) => drop(found.insert(text.clone())),
        Value::Array(items) => items.iter().for_each(|item| gather_strings(item, found)),
        Value::Object(fields) => fields.iter().for_each(|(_, item)| gather_strings(item, found)),
        _ => {}
    }
}

fn cut(mut pieces: Vec<Piece>, limit: usize) -> Vec<Piece> {
    let mut length = 0;
    pieces.retain_mut(|piece| {
        let Piece::Text(text) = piece else { return true };
        let room = limit.saturating_sub(length);
        length += text.chars().count();
        if length > limit {
            *text = first_characters(text, room).into();
        }
        room > 0
    });
    if length > limit {
        let notice =
            format!("[The result is cut: these are the first {limit} of {length} characters.]");
        pieces.push(Piece::Text(notice.into()));
    }
    pieces
}

fn content(pieces: Vec<Piece>) -> Value {
    match pieces.iter().map(|it| it.text().map(Text::as_str)).collect::<Option<Vec<_>>>() {
        // Vendors refuse an empty text.
        Some(texts) if texts.is_empty() => "(no content)".into(),
        Some(texts) => texts.join("\n").into(),
        None => Value::from_iter(pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => object! { "type" => "text", "text" => text },
            Piece::Media(part) => part,
        })),
    }
}
