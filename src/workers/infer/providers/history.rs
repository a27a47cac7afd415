//! A request's messages, read once for whichever protocol will write them.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::error::Result;
use crate::value::{Row, Text, Value, json};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::content::{Media, Part};
use crate::workers::infer::input::Message;
use crate::workers::infer::reply::ActionRequest;

pub struct Turn {
    pub role: &'static str,
    pub content: Value,
    pub metadata: Value,
    /// What an assistant asked for.
    pub calls: Vec<ActionRequest>,
    /// The id and name of the call that a tool message answers, unchecked.
    pub call_id: Value,
    pub tool_name: Value,
}

/// The metadata of all messages is read together, so a longer history takes no more crossings.
pub fn read(messages: &[Message]) -> Result<Vec<Turn>> {
    let metadata: Value = messages.iter().map(|message| &message.metadata).collect();
    let rows =
        metadata.rows(["actionRequests", "actionRequestId", "name"], [])?.unwrap_or_default();
    let asked = messages.iter().zip(&rows).filter(|(message, _)| message.role == "assistant");
    let asked: Value = asked.map(|(_, (_, [requests, ..], _))| requests).collect();
    let asked = asked.snapshot()?.items()?.unwrap_or_default();
    let (mut asked, mut unanswered) = (asked.iter(), VecDeque::new());
    let turn = |(message, (metadata, [_, answered @ ..], _)): (&Message, Row<3, 0>)| {
        let (role, content) = (message.role, message.content.clone());
        let mut calls = Vec::new();
        if role == "assistant" {
            calls = asked.next().map_or(Ok(calls), ActionRequest::read_asked)?;
            unanswered = calls.iter().map(|call| (call.id.clone(), call.name.clone())).collect();
        }
        let [call_id, tool_name] = match role {
            "tool" => answered_call(message, answered, &mut unanswered)?,
            _ => Default::default(),
        };
        Ok(Turn { role, content, metadata, calls, call_id, tool_name })
    };
    messages.iter().zip(rows).map(turn).collect()
}

/// OBSERVE's message has no id, only the tool's `name`, after `server:` for a tool of MCP. It
/// answers the first open call of that name, or else the only open call.
fn answered_call(
    message: &Message,
    [id, name]: [Value; 2],
    open: &mut VecDeque<(Text, Text)>,
) -> Result<[Value; 2]> {
    let position = if let Some(id) = id.as_text() {
        open.iter().position(|(open_id, _)| *open_id == id)
    } else if let Some(source) = message.value.get("name")?.as_text() {
        let tool = source.split_once(':').map_or("", |(_, tool)| tool);
        let named = open.iter().position(|(_, name)| *name == source || *name == tool);
        named.or((open.len() == 1).then_some(0))
    } else {
        None
    };
    Ok(match position.and_then(|at| open.remove(at)) {
        Some((id, called)) => [id.into(), name.defined().cloned().unwrap_or(called.into())],
        None => [id, name],
    })
}

/// How a protocol writes the parts of a message.
pub struct Vocabulary<'a> {
    pub text: fn(Value) -> Value,
    /// Whether a portable text part is the protocol's own too, so that further fields are kept.
    pub shares_text_parts: bool,
    /// `None` for what the protocol cannot carry.
    pub media: &'a dyn Fn(&Media) -> Option<Value>,
    /// The vendor's own parts in a tool's result, each as its `type` and a key that it has.
    pub result_parts: &'a [(&'a str, &'a str)],
}

impl Turn {
    pub fn is_tool_result(&self) -> bool {
        self.role == "tool"
    }

    /// Whether this tool result tells of a failure.
    pub fn is_error(&self) -> Result<bool> {
        Ok(self.metadata.get("isError")? == true.into())
    }

    pub fn parts(&self) -> Result<Vec<Part>> {
        Part::read_all(&self.content, self.is_tool_result())
    }

    pub fn blocks(&self, vocabulary: &Vocabulary) -> Result<Vec<Value>> {
        self.parts()?.into_iter().map(|part| self.block(part, vocabulary)).collect()
    }

    /// A string as it is, and [`Turn::blocks`] for an array.
    pub fn string_or_blocks(&self, vocabulary: &Vocabulary) -> Result<Value> {
        if self.content.is_string() {
            Ok(self.content.clone())
        } else {
            Ok(self.blocks(vocabulary)?.into())
        }
    }

    pub fn block(&self, part: Part, vocabulary: &Vocabulary) -> Result<Value> {
        match part {
            Part::Text { given, .. } if vocabulary.shares_text_parts && given.is_defined() => {
                Ok(given)
            }
            Part::Text { text, .. } => Ok((vocabulary.text)(text)),
            Part::Media(media) => (vocabulary.media)(&media)
                .map_or_else(|| self.stand_in(&media).map(vocabulary.text), Ok),
            Part::Other(part)
                if self.is_tool_result() && !is_one_of(&part, vocabulary.result_parts)? =>
            {
                self.block(Part::data(&part)?, vocabulary)
            }
            Part::Other(part) => Ok(part),
        }
    }

    /// The caller can mend its own message, but not what a tool returns, so there the model is told.
    fn stand_in(&self, media: &Media) -> Result<Value> {
        let problem = format!("This provider cannot take {} in this form", media.media_type);
        INPUT.ensure(self.is_tool_result(), &problem)?;
        Ok(format!(
            "[A file of type {} was left out: it cannot be shown to you.]",
            media.media_type
        )
        .into())
    }

    /// The blocks that protocol `kind` left under `key` in a reply's metadata, to be sent back as
    /// they came: vendors sign them.
    pub fn replayed(&self, kind: &str, key: &'static str) -> Result<Option<Rc<Vec<Value>>>> {
        let [provider, blocks] = self.metadata.fields(["provider", key])?;
        if provider == kind.into() { blocks.items() } else { Ok(None) }
    }
}

fn is_one_of(part: &Value, kinds: &[(&str, &str)]) -> Result<bool> {
    let kind = part.get("type")?.as_text().unwrap_or_default();
    kinds.iter().find(|(name, _)| kind == *name).map_or(Ok(false), |(_, key)| part.has(key))
}

/// A conversation for a protocol that keeps system text apart and has only two speakers.
#[derive(Default)]
pub struct Conversation {
    pub system: Vec<Value>,
    /// Whether the assistant speaks, and the blocks of its or the user's neighbouring messages.
    pub turns: Vec<(bool, Vec<Value>)>,
}

impl Conversation {
    pub fn of(turns: &[Turn], blocks_of: impl Fn(&Turn) -> Result<Vec<Value>>) -> Result<Self> {
        let mut conversation = Self::default();
        for turn in turns {
            let (blocks, is_assistant) = (blocks_of(turn)?, turn.role == "assistant");
            match conversation.turns.last_mut() {
                _ if turn.role == "system" => conversation.system.extend(blocks),
                // A reply that was all reasoning leaves nothing, and vendors refuse an empty turn.
                _ if is_assistant && blocks.is_empty() => {}
                Some((speaker, earlier)) if *speaker == is_assistant => earlier.extend(blocks),
                _ => conversation.turns.push((is_assistant, blocks)),
            }
        }
        Ok(conversation)
    }
}

/// The call ids that a vendor takes.
#[derive(Clone, Copy)]
pub enum IdRule {
    Any,
    AtMost(usize),
    /// Letters, digits, `_` and `-`.
    Word,
    NineAlphanumerics,
}

impl IdRule {
    /// `id`, or if another vendor made it and this one refuses it, always the same substitute.
    pub fn fit(self, id: &Text) -> Text {
        let is_made_of =
            |signs: &[u8]| id.bytes().all(|it| it.is_ascii_alphanumeric() || signs.contains(&it));
        let fits = match self {
            Self::Any => true,
            Self::AtMost(length) => id.len() <= length,
            Self::Word => is_made_of(b"_-"),
            Self::NineAlphanumerics => id.len() == 9 && is_made_of(b""),
        };
        if fits { id.clone() } else { json::sha256_hex(id)[..9].into() }
    }
}
