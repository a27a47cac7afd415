//! Google's Gemini `generateContent` protocol.

use std::collections::HashSet;
use std::mem::take;
use std::rc::Rc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Protocol;
use super::completion::{Completion, call, counters, fields_if_any, list_if_any, string_if_any};
use super::request::{Request, portable_blocks, replayed_blocks};
use super::stream::{Assembler, Delta, incomplete, parse_frame};
use crate::error::Result;
use crate::value::id::uuid;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::check::{Check, INPUT, REPLY};
use crate::workers::infer::input::Message;

pub const KIND: &str = "gemini";
const MODEL_ERROR: Check = Check("MODEL_ERROR");

/// What `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// The finish reasons that leave no usable reply.
const FAILURES: [&str; 20] = [
    "BLOCKLIST",
    "ESCALATION",
    "IMAGE_OTHER",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "IMAGE_SAFETY",
    "LANGUAGE",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "MODEL_ARMOR",
    "NO_IMAGE",
    "OTHER",
    "PROHIBITED_CONTENT",
    "PUP_LIMITED_DISABLED",
    "RECITATION",
    "SAFETY",
    "SPII",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
];

pub struct Gemini;

impl Protocol for Gemini {
    fn path(&self, request: &Request) -> String {
        let model = request.input.common.model.name.to_utf8();
        let model = utf8_percent_encode(model.strip_prefix("models/").unwrap_or(&model), COMPONENT);
        let method =
            if request.streams { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("/models/{model}:{method}")
    }

    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>) {
        headers.insert_defined("x-goog-api-key", api_key);
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let native_ids = native_call_ids(&request.input.messages)?;
        let conversation = request.conversation(|message| parts_of(message, &native_ids))?;
        let content = |(is_assistant, parts): (bool, Vec<Value>)| {
            object! { "role" => if is_assistant { "model" } else { "user" }, "parts" => parts }
        };
        body.insert("contents", conversation.turns.into_iter().map(content).collect::<Value>());
        let system = Some(conversation.system).filter(|parts| !parts.is_empty());
        body.insert("systemInstruction", system.map(|parts| object! { "parts" => parts }));
        let functions = request.declarations("parametersJsonSchema");
        body.insert("tools", functions.map(|it| array![object! { "functionDeclarations" => it }]));

        let given = body.get("generationConfig").and_then(Value::present);
        let given = given.cloned().unwrap_or(object! {});
        INPUT.object(&given, "generationConfig")?;
        let mut config = given.entries()?.map(Rc::unwrap_or_clone).unwrap_or_default();
        config.insert("candidateCount", 1);
        let names = ["temperature", "topP", "topK", "maxOutputTokens", "stopSequences", "seed"];
        request.add_generation(&mut config, names);
        if let Some(format) = &request.input.output_format {
            // Gemini refuses a request that has both kinds of schema.
            config.remove("responseSchema");
            config.insert("responseMimeType", "application/json");
            config.insert("responseJsonSchema", &format.schema);
        }
        body.insert("generationConfig", config);
        Ok(())
    }

    fn read_reply(&self, reply: &Value) -> Result<Completion> {
        let [candidates] = REPLY.fields(reply, "reply", ["candidates"])?;
        let candidate = Candidate::first(&candidates)?;
        let candidate = candidate.ok_or_else(|| REPLY.error("Gemini returned no candidate"))?;
        candidate.into_completion()
    }

    fn usage(&self, reply: &Value) -> Result<Option<Value>> {
        reply.get("usageMetadata")?.present().map(read_usage).transpose()
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }
}

/// The call ids that Gemini itself gave. It must never be sent one that we made up.
fn native_call_ids(messages: &[Message]) -> Result<HashSet<Text>> {
    let mut ids = HashSet::new();
    for message in messages.iter().filter(|message| message.role == "assistant") {
        for part in replayed_blocks(message, KIND, "parts")?.unwrap_or_default() {
            ids.extend(part.get("functionCall")?.get("id")?.as_text());
        }
    }
    Ok(ids)
}

fn parts_of(message: &Message, native_ids: &HashSet<Text>) -> Result<Vec<Value>> {
    if message.role == "tool" {
        return Ok(vec![object! { "functionResponse" => function_response(message, native_ids)? }]);
    }
    if let Some(parts) = replayed_blocks(message, KIND, "parts")? {
        return Ok(parts);
    }
    portable_blocks(
        message,
        |text| object! { "text" => text },
        |call| object! { "functionCall" => object! { "name" => &call.name, "args" => &call.arguments } },
    )
}

fn function_response(message: &Message, native_ids: &HashSet<Text>) -> Result<Value> {
    let [name, id] = message.metadata.fields(["name", "actionRequestId"])?;
    let name = INPUT.text(&name, "tool metadata.name")?;
    let parsed = message.content.as_text().and_then(|text| json::parse(&text).ok());
    let result = parsed.unwrap_or_else(|| message.content.clone());
    let response = if result.is_object() {
        result
    } else {
        object! { "result" => result }
    };
    let id = id.as_text().filter(|id| native_ids.contains(id));
    Ok(object! { "name" => name, "response" => response, "id" =>? id })
}

#[derive(Default)]
struct Candidate {
    parts: Vec<Value>,
    finish_reason: Value,
}

impl Candidate {
    fn first(candidates: &Value) -> Result<Option<Self>> {
        let candidates = list_if_any(candidates, "candidates")?;
        let Some(candidate) = candidates.first() else { return Ok(None) };
        let [content, finish_reason] =
            REPLY.fields(candidate, "candidate", ["content", "finishReason"])?;
        // A model that spent all its tokens on thinking has content without parts.
        let [parts] = fields_if_any(&content, "content", ["parts"])?;
        Ok(Some(Self { parts: Rc::unwrap_or_clone(list_if_any(&parts, "parts")?), finish_reason }))
    }

    fn into_completion(self) -> Result<Completion> {
        let (mut content, mut calls) = (String::new(), Vec::new());
        for part in &self.parts {
            let part = Part::read(part)?;
            if let Some(text) = part.text.filter(|_| !part.is_thought) {
                content.push_str(&text);
            }
            if let Some(FunctionCall { id, name, arguments }) = part.call {
                calls.push(call(&id.unwrap_or_else(uuid).into(), &name, arguments)?);
            }
        }
        let finish_reason = match self.finish_reason.as_text().as_deref() {
            Some("STOP") => "stop",
            Some("MAX_TOKENS" | "CONTINUATION") => "length",
            Some(reason) if FAILURES.contains(&reason) => "error",
            _ => return Err(REPLY.error("Unsupported or missing Gemini finish reason")),
        };
        let metadata = Some(object! { "provider" => KIND, "parts" => self.parts });
        Ok(Completion { content: content.into(), metadata, calls, finish_reason })
    }
}

struct Part {
    text: Option<Text>,
    is_thought: bool,
    call: Option<FunctionCall>,
}

struct FunctionCall {
    id: Option<Text>,
    name: Value,
    arguments: Value,
}

impl Part {
    fn read(part: &Value) -> Result<Self> {
        let [text, thought, call] =
            REPLY.fields(part, "part", ["text", "thought", "functionCall"])?;
        let text = string_if_any(&text, "part.text")?;
        let call = call.present().map(FunctionCall::read).transpose()?;
        Ok(Self { text, is_thought: thought.is_truthy(), call })
    }
}

impl FunctionCall {
    fn read(call: &Value) -> Result<Self> {
        let [id, name, arguments] = REPLY.fields(call, "functionCall", ["id", "name", "args"])?;
        REPLY.text(&name, "functionCall.name")?;
        let arguments = arguments.present().cloned().unwrap_or(object! {});
        Ok(Self { id: id.as_nonempty(), name, arguments })
    }
}

fn read_usage(usage: &Value) -> Result<Value> {
    let keys = [
        "promptTokenCount",
        "candidatesTokenCount",
        "totalTokenCount",
        "thoughtsTokenCount",
        "cachedContentTokenCount",
    ];
    let [input, visible, total, thoughts, cached] = counters(usage, keys)?;
    Ok(object! {
        "inputTokens" =>? input,
        "outputTokens" =>? visible.map(|visible| visible + thoughts.unwrap_or(0)),
        "totalTokens" =>? total,
        "reasoningTokens" =>? thoughts,
        "cachedInputTokens" =>? cached,
    })
}

/// The chunks of a stream so far.
#[derive(Default)]
struct Chunks {
    candidate: Candidate,
    usage: Value,
}

impl Assembler for Chunks {
    fn accept(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<()> {
        let keys = ["error", "usageMetadata", "candidates", "promptFeedback"];
        let [error, usage, candidates, feedback] = parse_frame(data)?.fields(keys)?;
        MODEL_ERROR.ensure(!error.is_truthy(), "Gemini stream reported an error")?;
        if !usage.is_nullish() {
            self.usage = usage;
        }
        let Some(next) = Candidate::first(&candidates)? else {
            return MODEL_ERROR.ensure(feedback.is_nullish(), "Gemini blocked the prompt");
        };
        if !next.finish_reason.is_nullish() {
            self.candidate.finish_reason = next.finish_reason;
        }
        for part in next.parts {
            let Part { text, is_thought, call } = Part::read(&part)?;
            deltas.extend(text.map(if is_thought { Delta::Reasoning } else { Delta::Text }));
            if let Some(FunctionCall { id, name, arguments }) = call {
                let index = self.candidate.parts.len() as i64;
                let arguments = json::stringify(&arguments)?.unwrap_or_default();
                deltas.push(Delta::Action { index, id: id.into(), name, arguments });
            }
            self.candidate.parts.push(part);
        }
        Ok(())
    }

    /// There is no end marker, and usage may follow the finish reason.
    fn has_ended(&self) -> bool {
        false
    }

    fn usage(&self) -> Result<Option<Value>> {
        self.usage.present().map(read_usage).transpose()
    }

    fn finish(&mut self) -> Result<Completion> {
        if self.candidate.finish_reason.is_undefined() {
            return Err(incomplete("Gemini stream ended before finishReason"));
        }
        take(&mut self.candidate).into_completion()
    }
}
