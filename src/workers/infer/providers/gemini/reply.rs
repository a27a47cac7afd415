//! A reply, whole or in chunks. Each chunk has the shape of a whole reply.

use std::mem::take;

use super::KIND;
use super::partial_call::PartialCall;
use crate::error::Result;
use crate::value::id::uuid;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{
    Bill, Calls, Completion, Finish, counters, fields_if_any, list_if_any, refuse_error,
    string_if_any,
};
use crate::workers::infer::providers::expectation::Expectation;
use crate::workers::infer::providers::stream::{Assembler, Delta, incomplete, parse_frame};

/// The finish reasons of a reply that a filter stopped.
const FILTERS: [&str; 9] = [
    "BLOCKLIST",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "IMAGE_SAFETY",
    "MODEL_ARMOR",
    "PROHIBITED_CONTENT",
    "RECITATION",
    "SAFETY",
    "SPII",
];

/// The other finish reasons that leave no usable reply.
const FAULTS: [&str; 11] = [
    "ESCALATION",
    "IMAGE_OTHER",
    "LANGUAGE",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "NO_IMAGE",
    "OTHER",
    "PUP_LIMITED_DISABLED",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
];

pub fn read(reply: &Value, expectation: &Expectation) -> Result<Completion> {
    REPLY.object(reply, "reply")?;
    refuse_error(reply, expectation)?;
    let candidate = Candidate::first(reply, expectation)?;
    candidate
        .ok_or_else(|| REPLY.error("Gemini returned no candidate"))?
        .into_completion(expectation)
}

#[derive(Default)]
struct Candidate {
    parts: Vec<Value>,
    finish_reason: Value,
    finish_message: Value,
}

impl Candidate {
    fn first(reply: &Value, expectation: &Expectation) -> Result<Option<Self>> {
        let [candidates, feedback] = reply.fields(["candidates", "promptFeedback"])?;
        let candidates = list_if_any(&candidates, "candidates")?;
        let Some(candidate) = candidates.first() else {
            let [reason, message] = feedback.fields(["blockReason", "blockReasonMessage"])?;
            let Some(reason) = reason.as_nonempty() else { return Ok(None) };
            let complaint = Complaint::of_finish(&reason, &message, true);
            return Err(complaint.into_error(
                "MODEL_ERROR",
                "Gemini blocked the prompt",
                expectation,
            ));
        };
        let [content, finish_reason, finish_message] =
            REPLY.fields(candidate, "candidate", ["content", "finishReason", "finishMessage"])?;
        // A model that spent all its tokens on thinking has content without parts.
        let [parts] = fields_if_any(&content, "content", ["parts"])?;
        Ok(Some(Self {
            parts: list_if_any(&parts, "parts")?.to_vec(),
            finish_reason,
            finish_message,
        }))
    }

    fn into_completion(self, expectation: &Expectation) -> Result<Completion> {
        let finish = match self.finish_reason.as_text().as_deref() {
            Some("STOP") => Finish::Stop,
            Some("MAX_TOKENS" | "CONTINUATION") => Finish::Length,
            Some(reason) if FILTERS.contains(&reason) || FAULTS.contains(&reason) => {
                Finish::failed(reason, &self.finish_message, FILTERS.contains(&reason))
            }
            _ => return Err(REPLY.error("Unsupported or missing Gemini finish reason")),
        };
        let (mut content, mut reasoning) = (String::new(), String::new());
        let (mut calls, mut kept) = (Calls::new(expectation), Vec::new());
        for mut given in self.parts {
            let Part { text, is_thought, call } = Part::read(&given)?;
            if is_thought { &mut reasoning } else { &mut content }.extend(text.as_deref());
            if let Some(FunctionCall { id: native, name, arguments }) = call {
                if !finish.is_complete() {
                    continue;
                }
                let made =
                    calls.add(&native.clone().unwrap_or_else(uuid).into(), &name, &arguments)?;
                let changes = object! {
                    "id" =>? native.filter(|native| *native != made.id).map(|_| &made.id),
                    "args" =>? made.mistake.as_ref().map(|_| &made.arguments),
                };
                if changes != object! {} {
                    let call = given.get("functionCall")?.spread(&changes)?;
                    given = given.spread(&object! { "functionCall" => call })?;
                }
            }
            kept.push(given);
        }
        let metadata = Some(object! { "provider" => KIND, "parts" => kept });
        Ok(Completion { content: content.into(), reasoning, metadata, calls: calls.list, finish })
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

/// Gemini counts thoughts apart from the output, and what its own tools fetched apart from the prompt.
pub fn bill(usage: &Value) -> Result<Bill> {
    if usage.is_nullish() {
        return Ok(Bill::default());
    }
    let keys = [
        "promptTokenCount",
        "toolUsePromptTokenCount",
        "candidatesTokenCount",
        "totalTokenCount",
        "thoughtsTokenCount",
        "cachedContentTokenCount",
    ];
    let [prompt, fetched, visible, total, thoughts, cached] = counters(usage, keys)?;
    // It leaves out a count of zero, which a total shows not to be merely unknown.
    let visible = visible.or(total.and(prompt).map(|_| 0));
    let usage = object! {
        "inputTokens" =>? prompt.map(|prompt| prompt + fetched.unwrap_or(0)),
        "outputTokens" =>? visible.map(|visible| visible + thoughts.unwrap_or(0)),
        "totalTokens" =>? total,
        "reasoningTokens" =>? thoughts,
        "cachedInputTokens" =>? cached,
    };
    Ok(usage.into())
}

/// The chunks of a stream so far.
#[derive(Default)]
pub struct Chunks {
    candidate: Candidate,
    open_call: Option<PartialCall>,
    usage: Value,
}

impl Assembler for Chunks {
    fn accept(
        &mut self,
        data: &str,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let chunk = parse_frame(data)?;
        let [error, usage] = chunk.fields(["error", "usageMetadata"])?;
        if error.is_truthy() {
            let message = "Gemini stream reported an error";
            return Err(Complaint::of_body(&chunk).into_error("MODEL_ERROR", message, expectation));
        }
        if !usage.is_nullish() {
            self.usage = usage;
        }
        let Some(next) = Candidate::first(&chunk, expectation)? else { return Ok(()) };
        next.parts.into_iter().try_for_each(|part| self.accept_part(part, deltas))?;
        if !next.finish_reason.is_nullish() {
            self.candidate.finish_reason = next.finish_reason;
            self.candidate.finish_message = next.finish_message;
            self.close_call(deltas)?;
        }
        Ok(())
    }

    /// There is no end marker, and usage may follow the finish reason.
    fn has_ended(&self) -> bool {
        false
    }

    fn bill(&self) -> Result<Bill> {
        bill(&self.usage)
    }

    fn finish(&mut self, expectation: &Expectation) -> Result<Completion> {
        if self.candidate.finish_reason.is_undefined() {
            return Err(incomplete("Gemini stream ended before finishReason"));
        }
        take(&mut self.candidate).into_completion(expectation)
    }
}

impl Chunks {
    fn accept_part(&mut self, part: Value, deltas: &mut Vec<Delta>) -> Result<()> {
        let call = part.get("functionCall")?;
        let [name, pieces, continues] = call.fields(["name", "partialArgs", "willContinue"])?;
        if name.is_truthy() {
            self.close_call(deltas)?;
            if continues.is_truthy() || pieces.is_truthy() {
                self.open_call = Some(PartialCall::new(part.clone()));
            }
        }
        let Some(open) = self.open_call.as_mut().filter(|_| call.is_object()) else {
            return self.add_whole(part, deltas);
        };
        open.extend(&pieces)?;
        deltas.push(Delta::Unseen);
        let is_amid_value = pieces
            .items()?
            .unwrap_or_default()
            .iter()
            .any(|it| it.get("willContinue") == Ok(true.into()));
        if continues.is_truthy() || is_amid_value { Ok(()) } else { self.close_call(deltas) }
    }

    fn close_call(&mut self, deltas: &mut Vec<Delta>) -> Result<()> {
        self.open_call.take().map_or(Ok(()), |call| self.add_whole(call.close()?, deltas))
    }

    fn add_whole(&mut self, part: Value, deltas: &mut Vec<Delta>) -> Result<()> {
        let Part { text, is_thought, call } = Part::read(&part)?;
        deltas.extend(text.map(if is_thought { Delta::Reasoning } else { Delta::Text }));
        if let Some(FunctionCall { id, name, arguments }) = call {
            let index = self.candidate.parts.len() as i64;
            let arguments = json::stringify(&arguments)?.unwrap_or_default();
            deltas.push(Delta::Action { index, id: id.into(), name, arguments });
        }
        self.candidate.parts.push(part);
        Ok(())
    }
}
