//! OpenAI's Chat Completions protocol, as OpenAI and the many servers that imitate it speak it.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use super::Protocol;
use super::completion::{
    Completion, call, fields_if_any, list_if_any, parse_arguments, string_if_any,
};
use super::request::{Request, action_requests};
use super::stream::{Assembler, Delta, incomplete, parse_frame};
use crate::error::Result;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::check::{INPUT, REPLY};
use crate::workers::infer::input::Message;
use crate::workers::infer::reply::ActionRequest;

pub const KIND: &str = "openai-compatible";

pub struct OpenAi;

impl Protocol for OpenAi {
    fn path(&self, _: &Request) -> String {
        "/chat/completions".into()
    }

    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>) {
        headers.insert_defined("authorization", api_key.map(|key| format!("Bearer {key}")));
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let input = &request.input;
        body.insert("model", &input.common.model.name);
        body.insert(
            "messages",
            input.messages.iter().map(wire_message).collect::<Result<Value>>()?,
        );
        body.insert("stream", request.streams);
        if request.streams {
            body.insert("stream_options", object! { "include_usage" => true });
        }
        let tool = |function| object! { "type" => "function", "function" => function };
        let tools = request.declarations("parameters");
        body.insert("tools", tools.map(|tools| tools.into_iter().map(tool).collect::<Value>()));
        let mut limit = "max_completion_tokens";
        if request.max_tokens_field == "max_tokens".into()
            && input.common.generation.max_tokens.is_some()
        {
            body.remove(limit);
            limit = "max_tokens";
        }
        request.add_generation(body, ["temperature", "top_p", "top_k", limit, "stop", "seed"]);
        body.insert("n", 1);
        if let Some(format) = &input.output_format {
            let schema = object! {
                "name" => &format.name,
                "schema" => &format.schema,
                "strict" => format.is_strict,
            };
            let format = object! { "type" => "json_schema", "json_schema" => schema };
            body.insert("response_format", format);
        }
        Ok(())
    }

    fn read_reply(&self, reply: &Value) -> Result<Completion> {
        let [choices] = REPLY.fields(reply, "reply", ["choices"])?;
        let choice = Value::from(REPLY.list(&choices, "choices")?.first());
        let [message, reason] = REPLY.fields(&choice, "choice", ["message", "finish_reason"])?;
        let keys = ["content", "tool_calls", "reasoning_content", "refusal"];
        let [content, calls, reasoning, refusal] = REPLY.fields(&message, "message", keys)?;
        let content = content.present().cloned().unwrap_or("".into());
        REPLY.ensure(content.is_string() || content.is_array(), "Unsupported message content")?;
        let calls = list_if_any(&calls, "tool_calls")?.iter().map(read_call).collect::<Result<_>>();
        let refusal = refusal.as_text().unwrap_or_default();
        Ok(unless_refused(completion(content, calls?, reasoning, &reason)?, &refusal))
    }

    fn usage(&self, reply: &Value) -> Result<Option<Value>> {
        reply.get("usage")?.present().map(read_usage).transpose()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }
}

fn wire_message(message: &Message) -> Result<Value> {
    let Message { role, content, metadata, .. } = message;
    if *role == "tool" {
        let label = "tool message metadata.actionRequestId";
        let id = INPUT.text(&metadata.get("actionRequestId")?, label)?;
        return Ok(object! { "role" => "tool", "content" => content, "tool_call_id" => id });
    }
    let calls = if *role == "assistant" { action_requests(message)? } else { None };
    let Some(calls) = calls else { return Ok(object! { "role" => *role, "content" => content }) };
    let [provider, reasoning] = metadata.fields(["provider", "reasoningContent"])?;
    let replays = provider == KIND.into() && reasoning.is_string();
    Ok(object! {
        "role" => "assistant",
        "content" => if content.is_truthy() { content } else { &Value::Null },
        "reasoning_content" =>? replays.then_some(reasoning),
        "tool_calls" => calls.iter().map(wire_call).collect::<Result<Value>>()?,
    })
}

fn wire_call(call: &ActionRequest) -> Result<Value> {
    let function =
        object! { "name" => &call.name, "arguments" => json::stringify_unread(&call.arguments)? };
    Ok(object! { "id" => &call.id, "type" => "function", "function" => function })
}

fn read_call(entry: &Value) -> Result<ActionRequest> {
    let [id, kind, function] = REPLY.fields(entry, "tool call", ["id", "type", "function"])?;
    REPLY.ensure(is_function(&kind), "Unsupported tool call type")?;
    let [name, arguments] = REPLY.fields(&function, "function", ["name", "arguments"])?;
    let arguments = string_if_any(&arguments, "function.arguments")?.unwrap_or_default();
    call(&id, &name, parse_arguments(&arguments)?)
}

fn is_function(kind: &Value) -> bool {
    kind.is_nullish() || *kind == "function".into()
}

fn completion(
    content: Value,
    calls: Vec<ActionRequest>,
    reasoning: Value,
    reason: &Value,
) -> Result<Completion> {
    let finish_reason = match reason.as_text().as_deref() {
        Some("stop") => "stop",
        Some("length") => "length",
        Some("tool_calls") => "action_request",
        Some("content_filter") => "error",
        _ => return Err(REPLY.error("Unsupported or missing provider finish reason")),
    };
    // Reasoning models want their reasoning back only beside the calls that it led to.
    let metadata = (!calls.is_empty() && reasoning.is_string())
        .then(|| object! { "provider" => KIND, "reasoningContent" => reasoning });
    Ok(Completion { content, metadata, calls, finish_reason })
}

/// A refusal comes in place of the content, with an ordinary stop, and must not pass for an answer.
fn unless_refused(completion: Completion, refusal: &str) -> Completion {
    if refusal.is_empty() || completion.content.is_truthy() || !completion.calls.is_empty() {
        return completion;
    }
    Completion { content: refusal.into(), finish_reason: "error", ..completion }
}

fn read_usage(usage: &Value) -> Result<Value> {
    let keys = [
        "prompt_tokens",
        "completion_tokens",
        "total_tokens",
        "prompt_tokens_details",
        "completion_tokens_details",
    ];
    let [input, output, total, input_details, output_details] =
        REPLY.fields(usage, "usage", keys)?;
    let [cached] = fields_if_any(&input_details, keys[3], ["cached_tokens"])?;
    let [reasoning] = fields_if_any(&output_details, keys[4], ["reasoning_tokens"])?;
    Ok(object! {
        "inputTokens" =>? input.present(),
        "outputTokens" =>? output.present(),
        "totalTokens" =>? total.present(),
        "cachedInputTokens" =>? cached.present(),
        "reasoningTokens" =>? reasoning.present(),
    })
}

/// The chunks of a stream so far.
#[derive(Default)]
struct Chunks {
    content: String,
    reasoning: String,
    refusal: String,
    calls: BTreeMap<i64, PartialCall>,
    /// For servers that leave `index` out.
    index_by_id: HashMap<Text, i64>,
    finish_reason: Value,
    usage: Value,
    is_done: bool,
}

#[derive(Default)]
struct PartialCall {
    id: String,
    name: String,
    arguments: String,
}

impl Assembler for Chunks {
    fn accept(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<()> {
        if data == "[DONE]" {
            self.is_done = true;
            return Ok(());
        }
        let [error, choices, usage] = parse_frame(data)?.fields(["error", "choices", "usage"])?;
        REPLY.ensure(!error.is_truthy(), "Provider stream reported an error")?;
        if !usage.is_nullish() {
            self.usage = usage;
            if choices.is_nullish() {
                return Ok(());
            }
        }
        let choices = REPLY.list(&choices, "choices")?;
        choices.first().map_or(Ok(()), |choice| self.accept_choice(choice, deltas))
    }

    fn has_ended(&self) -> bool {
        self.is_done
    }

    fn usage(&self) -> Result<Option<Value>> {
        self.usage.present().map(read_usage).transpose()
    }

    fn finish(&mut self) -> Result<Completion> {
        if !self.is_done {
            return Err(incomplete("Provider stream ended before [DONE]"));
        }
        let calls = take(&mut self.calls).into_values().map(|partial| {
            call(&partial.id.into(), &partial.name.into(), parse_arguments(&partial.arguments)?)
        });
        let calls = calls.collect::<Result<_>>()?;
        let reasoning = Some(take(&mut self.reasoning)).filter(|text| !text.is_empty());
        let content = take(&mut self.content);
        let completion = completion(content.into(), calls, reasoning.into(), &self.finish_reason)?;
        Ok(unless_refused(completion, &self.refusal))
    }
}

impl Chunks {
    fn accept_choice(&mut self, choice: &Value, deltas: &mut Vec<Delta>) -> Result<()> {
        let [delta, reason] = REPLY.fields(choice, "choice", ["delta", "finish_reason"])?;
        if reason.is_truthy() {
            self.finish_reason = reason;
        }
        let keys = ["reasoning_content", "tool_calls", "content", "refusal"];
        let [reasoning, calls, content, refusal] = fields_if_any(&delta, "delta", keys)?;
        if let Some(piece) = refusal.as_text() {
            self.refusal.push_str(&piece);
        }
        if let Some(piece) = string_if_any(&reasoning, "delta.reasoning_content")? {
            self.reasoning.push_str(&piece);
            deltas.push(Delta::Reasoning(piece));
        }
        for entry in list_if_any(&calls, "delta.tool_calls")?.iter() {
            deltas.push(self.accept_call(entry)?);
        }
        if let Some(piece) = string_if_any(&content, "delta.content")? {
            self.content.push_str(&piece);
            deltas.push(Delta::Text(piece));
        }
        Ok(())
    }

    fn accept_call(&mut self, entry: &Value) -> Result<Delta> {
        let [index, id, kind, function] =
            REPLY.fields(entry, "tool call", ["index", "id", "type", "function"])?;
        let [name, arguments] = fields_if_any(&function, "function", ["name", "arguments"])?;
        let id = string_if_any(&id, "tool call id")?.unwrap_or_default();
        let name = string_if_any(&name, "function.name")?.unwrap_or_default();
        let arguments = string_if_any(&arguments, "function.arguments")?.unwrap_or_default();
        let index = self.index_of(&index, &id)?;
        REPLY.ensure(is_function(&kind), "Unsupported tool type")?;

        let call = self.calls.entry(index).or_default();
        // Some servers repeat the whole id and name in every piece; others send them in parts.
        let repeats_id = !id.is_empty() && *call.id == *id;
        if !repeats_id {
            call.id.push_str(&id);
        }
        let repeats_name = *call.name == *name && (repeats_id || !call.arguments.is_empty());
        if !repeats_name {
            call.name.push_str(&name);
        }
        call.arguments.push_str(&arguments);
        let (id, name) = (call.id.as_str().into(), call.name.as_str().into());
        Ok(Delta::Action { index, id, name, arguments })
    }

    /// Which call a piece belongs to. With neither index nor id, a guess could join two calls.
    fn index_of(&mut self, index: &Value, id: &Text) -> Result<i64> {
        let index = match index.present() {
            Some(index) => index.as_integer().filter(|&index| index >= 0),
            None if id.is_blank() => None,
            None => {
                let unused = self.calls.last_key_value().map_or(0, |(last, _)| last + 1);
                Some(self.index_by_id.get(id).copied().unwrap_or(unused))
            }
        };
        let index = index.ok_or_else(|| REPLY.error("Invalid tool call index"))?;
        self.index_by_id.insert(id.clone(), index);
        Ok(index)
    }
}
