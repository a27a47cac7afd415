//! Anthropic's Messages protocol.

use std::mem::take;
use std::rc::Rc;

use super::Protocol;
use super::completion::{Completion, call, counters, fields_if_any, parse_arguments};
use super::request::{Request, portable_blocks, replayed_blocks};
use super::stream::{Assembler, Delta, incomplete, parse_frame};
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::{INPUT, REPLY, infer_error};
use crate::workers::infer::input::Message;

pub const KIND: &str = "anthropic";
/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;

pub struct Anthropic;

impl Protocol for Anthropic {
    fn path(&self, _: &Request) -> String {
        "/messages".into()
    }

    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>) {
        headers.insert("anthropic-version", "2023-06-01");
        headers.insert_defined("x-api-key", api_key);
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let common = &request.input.common;
        let has_seed = common.generation.seed.is_some();
        INPUT.ensure(!has_seed, "Anthropic does not support generation.seed")?;
        let conversation = request.conversation(blocks_of)?;
        let message = |(is_assistant, blocks): (bool, Vec<Value>)| {
            object! { "role" => if is_assistant { "assistant" } else { "user" }, "content" => blocks }
        };
        body.insert("model", &common.model.name);
        body.insert("stream", request.streams);
        body.insert("messages", conversation.turns.into_iter().map(message).collect::<Value>());
        body.insert("system", conversation.system);
        body.insert("tools", request.declarations("input_schema"));
        if body.get("max_tokens").is_none_or(Value::is_nullish) {
            body.insert("max_tokens", DEFAULT_MAX_TOKENS);
        }
        let names = ["temperature", "top_p", "top_k", "max_tokens", "stop_sequences", "seed"];
        request.add_generation(body, names);
        if let Some(format) = &request.input.output_format {
            let format = object! { "type" => "json_schema", "schema" => &format.schema };
            let given = Value::from(body.get("output_config"));
            body.insert("output_config", given.spread(&object! { "format" => format })?);
        }
        Ok(())
    }

    fn read_reply(&self, reply: &Value) -> Result<Completion> {
        let [blocks, reason] = REPLY.fields(reply, "reply", ["content", "stop_reason"])?;
        completion(blocks, &reason)
    }

    fn usage(&self, reply: &Value) -> Result<Option<Value>> {
        reply.get("usage")?.present().map(read_usage).transpose()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }
}

fn blocks_of(message: &Message) -> Result<Vec<Value>> {
    if message.role == "tool" {
        let id = INPUT.text(&message.metadata.get("actionRequestId")?, "actionRequestId")?;
        let content = &message.content;
        return Ok(vec![
            object! { "type" => "tool_result", "tool_use_id" => id, "content" => content },
        ]);
    }
    if let Some(blocks) = replayed_blocks(message, KIND, "contentBlocks")? {
        return Ok(blocks);
    }
    portable_blocks(
        message,
        |text| object! { "type" => "text", "text" => text },
        |call| {
            object! {
                "type" => "tool_use",
                "id" => &call.id,
                "name" => &call.name,
                "input" => &call.arguments,
            }
        },
    )
}

fn completion(blocks: Value, reason: &Value) -> Result<Completion> {
    let (mut content, mut calls) = (String::new(), Vec::new());
    for block in REPLY.list(&blocks, "content")?.iter() {
        let [kind, text, id, name, input] =
            REPLY.fields(block, "content block", ["type", "text", "id", "name", "input"])?;
        match kind.as_text().as_deref() {
            Some("text") => content.push_str(&REPLY.string(&text, "text")?),
            Some("tool_use") => calls.push(call(&id, &name, input)?),
            _ => {}
        }
    }
    let finish_reason = match reason.as_text().as_deref() {
        Some("end_turn" | "stop_sequence") => "stop",
        Some("max_tokens" | "model_context_window_exceeded") => "length",
        // A paused turn is unfinished too, and a later request can go on with it.
        Some("pause_turn" | "compaction" | "server_timeout") => "length",
        Some("tool_use") => "action_request",
        Some("refusal" | "schema_enforcement_failed") => "error",
        _ => return Err(REPLY.error("Unsupported or missing Anthropic stop reason")),
    };
    let metadata = Some(object! { "provider" => KIND, "contentBlocks" => blocks });
    Ok(Completion { content: content.into(), metadata, calls, finish_reason })
}

fn read_usage(usage: &Value) -> Result<Value> {
    let keys =
        ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    let [uncached, cache_written, cache_read, output] = counters(usage, keys)?;
    let input = uncached.map(|count| count + cache_written.unwrap_or(0) + cache_read.unwrap_or(0));
    let details = usage.get("output_tokens_details")?;
    let [thinking] = fields_if_any(&details, "output_tokens_details", ["thinking_tokens"])?;
    Ok(object! {
        "inputTokens" =>? input,
        "outputTokens" =>? output,
        "totalTokens" =>? input.zip(output).map(|(input, output)| input + output),
        "cachedInputTokens" =>? cache_read,
        "reasoningTokens" =>? thinking.present(),
    })
}

/// The events of a stream so far.
#[derive(Default)]
struct Events {
    has_started: bool,
    has_stopped: bool,
    blocks: Vec<Value>,
    /// The block whose index is `blocks.len()`.
    open: Option<OpenBlock>,
    stop_reason: Value,
    usage: Object,
}

impl Assembler for Events {
    fn accept(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<()> {
        let event = parse_frame(data)?;
        let [kind, index, delta] = event.fields(["type", "index", "delta"])?;
        let is_current = index == self.blocks.len().into();
        match kind.as_text().as_deref() {
            Some("message_start") => {
                let [usage] = REPLY.fields(&event.get("message")?, "message", ["usage"])?;
                self.has_started = true;
                self.update_usage(&usage)?;
            }
            Some("content_block_start") => {
                let may_open = self.has_started && self.open.is_none() && is_current;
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
                let [reason] = fields_if_any(&delta, "delta", ["stop_reason"])?;
                if !reason.is_nullish() {
                    self.stop_reason = reason;
                }
                self.update_usage(&event.get("usage")?)?;
            }
            Some("message_stop") => self.has_stopped = true,
            Some("error") => {
                return Err(infer_error("MODEL_ERROR", "Anthropic stream reported an error"));
            }
            _ => {}
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.has_stopped
    }

    fn usage(&self) -> Result<Option<Value>> {
        self.has_started.then(|| read_usage(&self.usage.clone().into())).transpose()
    }

    fn finish(&mut self) -> Result<Completion> {
        if !self.has_started || !self.has_stopped || self.open.is_some() {
            return Err(incomplete("Anthropic stream ended before message_stop"));
        }
        completion(take(&mut self.blocks).into(), &self.stop_reason)
    }
}

impl Events {
    /// Counters are cumulative, and `null` where an event has no news of them.
    fn update_usage(&mut self, usage: &Value) -> Result<()> {
        let counts = usage.present().map(|usage| entries(usage, "usage")).transpose()?;
        let counts = counts.iter().flat_map(Object::iter);
        self.usage.extend(counts.filter(|(_, count)| !count.is_nullish()).cloned());
        Ok(())
    }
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
                let [id, name] = ["id", "name"].map(|key| self.fields.get(key).into());
                Some(Delta::Action { index, id, name, arguments })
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
            self.fields.insert("input", parse_arguments(&self.input_json)?);
        }
        Ok(self.fields.into())
    }
}
