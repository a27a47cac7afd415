//! The `contents` of a request.

use std::collections::HashSet;

use super::{KIND, is_gemini_3_or_later};
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::content::{Media, Part, Source};
use crate::workers::infer::providers::history::{Conversation, Turn, Vocabulary};
use crate::workers::infer::providers::request::Request;

/// What Google says to send for a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

const VOCABULARY: Vocabulary = Vocabulary {
    text: |text| object! { "text" => text },
    shares_text_parts: false,
    media: &|media| Some(media_part(media)),
    result_parts: &[],
};

pub fn write(request: &Request) -> Result<Conversation> {
    let (native_ids, is_recent) = (native_call_ids(&request.turns)?, is_gemini_3_or_later(request));
    Conversation::of(&request.turns, |turn| {
        if turn.is_tool_result() {
            return result_parts(turn, &native_ids, is_recent);
        }
        let mut parts = match turn.replayed(KIND, "parts")? {
            Some(parts) => parts.to_vec(),
            None => {
                let calls = turn.calls.iter().map(|call| {
                    object! { "functionCall" => object! { "name" => &call.name, "args" => &call.arguments } }
                });
                turn.blocks(&VOCABULARY)?.into_iter().chain(calls).collect()
            }
        };
        if is_recent && turn.role == "assistant" {
            sign_first_call(&mut parts)?;
        }
        Ok(parts)
    })
}

/// The call ids that Gemini itself gave. It must never be sent one for a call that had none.
fn native_call_ids(turns: &[Turn]) -> Result<HashSet<Text>> {
    let mut ids = HashSet::new();
    for turn in turns.iter().filter(|turn| turn.role == "assistant") {
        for part in turn.replayed(KIND, "parts")?.unwrap_or_default().iter() {
            ids.extend(part.get("functionCall")?.get("id")?.as_text());
        }
    }
    Ok(ids)
}

fn sign_first_call(parts: &mut [Value]) -> Result<()> {
    for part in parts {
        let [call, signature] = part.fields(["functionCall", "thoughtSignature"])?;
        if call.is_defined() {
            if !signature.is_truthy() {
                *part = part.spread(&object! { "thoughtSignature" => NO_SIGNATURE })?;
            }
            break;
        }
    }
    Ok(())
}

fn result_parts(turn: &Turn, native_ids: &HashSet<Text>, is_recent: bool) -> Result<Vec<Value>> {
    let name = INPUT.text(&turn.tool_name, "tool metadata.name")?;
    let (mut inside, mut beside) = (Vec::new(), Vec::new());
    let result = match turn.content.as_text() {
        Some(text) => parsed(&text).unwrap_or_else(|| turn.content.clone()),
        None => {
            let mut items = Vec::new();
            for part in turn.parts()? {
                match part {
                    Part::Text { text, .. } => items.push(text),
                    Part::Media(media @ Media { source: Source::Base64(_), .. }) if is_recent => {
                        inside.push(media_part(&media))
                    }
                    Part::Media(media) => beside.push(media_part(&media)),
                    Part::Other(data) => {
                        let text = json::stringify(&data)?.unwrap_or_default();
                        items.push(parsed(&text).unwrap_or_else(|| text.into()));
                    }
                }
            }
            items.into()
        }
    };
    // Gemini would take `output` alone for the result, and `error` for a failure of the call.
    let stands_alone =
        result.is_object() && !result.has_own("output")? && !result.has_own("error")?;
    let result = match turn.is_error()? {
        true => object! { "error" => result },
        false if stands_alone => result,
        false => object! { "result" => result },
    };
    let response = object! {
        "name" => name,
        "response" => result,
        "id" =>? turn.call_id.as_text().filter(|id| native_ids.contains(id)),
        "parts" =>? Some(inside).filter(|parts| !parts.is_empty()),
    };
    Ok([object! { "functionResponse" => response }].into_iter().chain(beside).collect())
}

/// The value that `text` spells, if it would reach the model unchanged. Gemini resolves a `$ref`
/// as the name of a file, and a long number loses digits.
fn parsed(text: &str) -> Option<Value> {
    let has_long_number =
        text.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() > 15);
    if has_long_number || text.contains("\"$ref\"") { None } else { json::parse(text).ok() }
}

fn media_part(media: &Media) -> Value {
    match &media.source {
        Source::Base64(data) => {
            object! { "inlineData" => object! { "mimeType" => &media.media_type, "data" => data } }
        }
        Source::Url(url) => {
            object! { "fileData" => object! { "mimeType" => &media.media_type, "fileUri" => url } }
        }
    }
}
