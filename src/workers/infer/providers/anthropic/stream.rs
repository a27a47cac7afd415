//! The events of a streamed message.

use std::mem::take;
use std::rc::Rc;

use super::reply;
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{Bill, Completion, list_if_any, read_arguments};
use crate::workers::infer::providers::expectation::Expectation;
use crate::workers::infer::providers::stream::{Assembler, Delta, incomplete, parse_frame};

#[derive(Default)]
pub struct Events {
    /// Set by `message_start`.
    message_id: Option<Value>,
    has_stopped: bool,
    blocks: Vec<Value>,
    /// The block whose index is `blocks.len()`.
    open: Option<OpenBlock>,
    /// The message's own fields, such as `stop_reason`.
    ending: Object,
    usage: Object,
}

impl Assembler for Events {
    fn accept(
        &mut self,
        data: &str,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let event = parse_frame(data)?;
        let [kind, index, delta] = event.fields(["type", "index", "delta"])?;
        let is_current = index == self.blocks.len().into();
        match kind.as_text().as_deref() {
            Some("message_start") => self.start(&event.get("message")?)?,
            Some("content_block_start") => {
                let may_open = self.message_id.is_some() && self.open.is_none() && is_current;
                REPLY.ensure(may_open, "Invalid content block index")?;
                self.open = Some(OpenBlock::new(&event.get("content_block")?)?);
            }
            Some("content_block_delta") => {
                let block = self.open.as_mut().filter(|_| is_current);
                let block = block.ok_or_else(|| REPLY.error("Missing content block"))?;
                deltas.extend(block.extend(&delta, self.blocks.len() as i64)?);
            }
            Some("content_block_stop") => {
                let block = self.open.take().filter(|_| is_current);
                let block = block.ok_or_else(|| REPLY.error("Invalid content block stop"))?;
                // An unfinished block is no part of the message, and the next one takes its index.
                if !event.get("incomplete")?.is_truthy() {
                    self.blocks.push(block.close()?);
                }
            }
            Some("message_delta") => {
                update(&mut self.ending, &delta, "delta")?;
                update(&mut self.usage, &event.get("usage")?, "usage")?;
            }
            Some("message_stop") => self.has_stopped = true,
            Some("error") => {
                let message = "Anthropic stream reported an error";
                return Err(Complaint::of_body(&event).into_error(
                    "MODEL_ERROR",
                    message,
                    expectation,
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.has_stopped
    }

    fn bill(&self) -> Result<Bill> {
        self.message_id
            .as_ref()
            .map_or(Ok(Bill::default()), |_| reply::bill(&self.usage.clone().into()))
    }

    fn finish(&mut self, expectation: &Expectation) -> Result<Completion> {
        let ending = take(&mut self.ending).into();
        let is_cut_short = reply::finish(&ending).is_ok_and(|finish| !finish.is_complete());
        if self.message_id.is_none() || !self.has_stopped || (self.open.is_some() && !is_cut_short)
        {
            return Err(incomplete("Anthropic stream ended before message_stop"));
        }
        self.blocks.extend(self.open.take().map(OpenBlock::close).transpose()?);
        reply::completion(&self.blocks, &ending, expectation)
    }
}

impl Events {
    /// Gateways repeat this event. One for another message would splice two replies into one.
    fn start(&mut self, message: &Value) -> Result<()> {
        let [id, usage, content] = REPLY.fields(message, "message", ["id", "usage", "content"])?;
        if let Some(first) = &self.message_id {
            return REPLY.ensure(*first == id, "Another message began before this one had ended");
        }
        self.message_id = Some(id);
        // A call made by code that the vendor runs comes whole, with no further event.
        self.blocks = list_if_any(&content, "content")?.to_vec();
        update(&mut self.ending, message, "message")?;
        update(&mut self.usage, &usage, "usage")
    }
}

/// An event has `null` for the fields of which it has no news. Counters are cumulative.
fn update(fields: &mut Object, news: &Value, label: &str) -> Result<()> {
    let news = news.present().map(|news| entries(news, label)).transpose()?;
    fields.extend(news.iter().flat_map(Object::iter).filter(|(_, it)| !it.is_nullish()).cloned());
    Ok(())
}

fn entries(value: &Value, label: &str) -> Result<Object> {
    REPLY.object(value, label)?;
    Ok(value.entries()?.map(Rc::unwrap_or_clone).unwrap_or_default())
}

#[derive(Default)]
struct OpenBlock {
    fields: Object,
    /// What deltas have added to each text field.
    additions: Vec<(&'static str, String)>,
    input_json: String,
    citations: Vec<Value>,
}

impl OpenBlock {
    fn new(start: &Value) -> Result<Self> {
        let fields = entries(start, "content_block")?;
        Ok(Self { fields, ..Self::default() })
    }

    fn extend(&mut self, delta: &Value, index: i64) -> Result<Option<Delta>> {
        let [kind] = REPLY.fields(delta, "delta", ["type"])?;
        Ok(match kind.as_text().as_deref() {
            Some("text_delta") => Some(Delta::Text(self.append(delta, "text")?)),
            Some("thinking_delta") => Some(Delta::Reasoning(self.append(delta, "thinking")?)),
            Some("signature_delta") => self.append(delta, "signature").map(|_| None)?,
            Some("citations_delta") => {
                self.citations.extend(delta.get("citation")?.present().cloned());
                None
            }
            // The summary replaces the earlier turns once it is sent back, and it comes whole.
            Some("compaction_delta") => {
                for key in ["content", "encrypted_content"] {
                    self.fields.insert_defined(key, delta.get(key)?);
                }
                None
            }
            Some("input_json_delta") => {
                let arguments = REPLY.string(&delta.get("partial_json")?, "partial_json")?;
                self.input_json.push_str(&arguments);
                let [kind, id, name] =
                    ["type", "id", "name"].map(|key| Value::from(self.fields.get(key)));
                let is_ours = kind == "tool_use".into();
                Some(if is_ours {
                    Delta::Action { index, id, name, arguments }
                } else {
                    Delta::Unseen
                })
            }
            _ => None,
        })
    }

    fn append(&mut self, delta: &Value, key: &'static str) -> Result<Text> {
        let piece = REPLY.string(&delta.get(key)?, key)?;
        match self.additions.iter_mut().find(|(field, _)| *field == key) {
            Some((_, added)) => added.push_str(&piece),
            None => self.additions.push((key, piece.to_string())),
        }
        Ok(piece)
    }

    fn close(mut self) -> Result<Value> {
        for (key, added) in self.additions {
            let initial = self.fields.get(key).and_then(Value::as_text).unwrap_or_default();
            self.fields.insert(key, format!("{initial}{added}"));
        }
        if !self.citations.is_empty() {
            let initial = Value::from(self.fields.get("citations")).items()?.unwrap_or_default();
            let all = initial.iter().cloned().chain(self.citations);
            self.fields.insert("citations", all.collect::<Value>());
        }
        if !self.input_json.is_empty() {
            // What is not JSON stays text: whether that is a fault depends on how the message ends.
            let written = Value::from(self.input_json);
            self.fields.insert("input", read_arguments(&written).unwrap_or(written));
        }
        Ok(self.fields.into())
    }
}
