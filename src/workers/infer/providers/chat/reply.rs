//! A reply's message, gathered from one piece or from the deltas of a stream.

use super::KIND;
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::content::text_of;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{
    Calls, Completion, Finish, list_if_any, refuse_error, string_if_any,
};
use crate::workers::infer::providers::expectation::Expectation;

pub fn read(reply: &Value, expectation: &Expectation) -> Result<Completion> {
    refuse_error(reply, expectation)?;
    let [choices] = REPLY.fields(reply, "reply", ["choices"])?;
    let choice = Value::from(REPLY.list(&choices, "choices")?.first());
    let [message, reason, error] =
        REPLY.fields(&choice, "choice", ["message", "finish_reason", "error"])?;
    let [content, calls] = REPLY.fields(&message, "message", ["content", "tool_calls"])?;
    REPLY.ensure(
        content.is_nullish() || content.is_string() || content.is_array(),
        "Unsupported message content",
    )?;
    let mut gathered = Gathered::default();
    gathered.add_side_fields(&message, "message")?;
    let content = match content.items()? {
        Some(parts) if gathered.add_thinking(&parts)?.is_some() => text_of(&content)?.into(),
        _ => content.present().cloned().unwrap_or("".into()),
    };
    let calls = list_if_any(&calls, "tool_calls")?.iter().map(Call::read).collect::<Result<_>>()?;
    gathered.into_completion(content, calls, finish(&reason, error)?, expectation)
}

pub struct Call {
    pub id: Value,
    pub name: Value,
    pub arguments: Value,
    /// Where Gemini has its signature.
    pub extra_content: Value,
}

impl Call {
    fn read(entry: &Value) -> Result<Self> {
        let [id, kind, function, extra_content] =
            REPLY.fields(entry, "tool call", ["id", "type", "function", "extra_content"])?;
        REPLY.ensure(is_function(&kind), "Unsupported tool call type")?;
        let [name, arguments] = REPLY.fields(&function, "function", ["name", "arguments"])?;
        Ok(Self { id, name, arguments, extra_content })
    }
}

pub fn is_function(kind: &Value) -> bool {
    !kind.is_truthy() || *kind == "function".into()
}

/// `error` is the choice's own, in which a gateway tells of a failure behind it.
pub fn finish(reason: &Value, error: Value) -> Result<Finish> {
    Ok(match reason.as_text().as_deref() {
        _ if error.is_truthy() => {
            Finish::Failed(Complaint::of_body(&object! { "error" => error }).into())
        }
        Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => Finish::Stop,
        Some("length" | "model_length") => Finish::Length,
        Some("tool_calls" | "function_call") => Finish::Act,
        Some(reason @ ("content_filter" | "sensitive")) => Finish::failed(reason, &error, true),
        Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => {
            Finish::failed(reason, &error, false)
        }
        _ => return Err(REPLY.error("Unsupported or missing provider finish reason")),
    })
}

/// All of a message but its text and calls. Reasoning is kept by the field in which it came.
#[derive(Default)]
pub struct Gathered {
    reasoning_content: Option<String>,
    reasoning: String,
    /// The text of Mistral's parts of type `thinking`.
    thinking: String,
    /// OpenRouter's entries, each with the text that has come for it.
    details: Vec<(Object, String)>,
    extra_content: Value,
    images: Vec<Value>,
    refusal: String,
}

impl Gathered {
    /// Takes a message or a delta, and gives the reasoning in it. Servers that write that under
    /// two names write the same under both.
    pub fn add_side_fields(&mut self, piece: &Value, label: &str) -> Result<Option<Text>> {
        let keys = [
            "reasoning_content",
            "reasoning",
            "reasoning_details",
            "extra_content",
            "refusal",
            "images",
        ];
        let [content, reasoning, details, extra_content, refusal, images] = piece.fields(keys)?;
        let mut shown = None;
        for entry in details.items()?.iter().flat_map(|entries| entries.iter()) {
            let text = self.add_detail(entry)?;
            shown = Some(format!("{}{text}", shown.unwrap_or_default()).into());
        }
        if let Some(text) = reasoning.as_nonempty() {
            self.reasoning.push_str(&text);
            shown = Some(text);
        }
        if !content.is_nullish()
            && let Some(text) = string_if_any(&content, &format!("{label}.reasoning_content"))?
        {
            self.reasoning_content.get_or_insert_default().push_str(&text);
            shown = if text.is_empty() { shown.or(Some(text)) } else { Some(text) };
        }
        if extra_content.is_object() {
            self.extra_content = extra_content;
        }
        self.refusal.extend(refusal.as_text().as_deref());
        self.images.extend(images.items()?.iter().flat_map(|images| images.iter().cloned()));
        Ok(shown)
    }

    /// A stream sends one entry in pieces, with its signature last. Signed text must go back whole.
    fn add_detail(&mut self, entry: &Value) -> Result<Text> {
        let Some(fields) = entry.entries()? else { return Ok(Text::default()) };
        let text = text_key(&fields).and_then(|key| fields.get(key)?.as_text()).unwrap_or_default();
        let is_continued = |last: &Object| {
            text_key(last).is_some()
                && ["type", "index"].iter().all(|key| last.get(key) == fields.get(key))
                && !last.get("signature").is_some_and(Value::is_truthy)
        };
        match self.details.last_mut().filter(|(last, _)| is_continued(last)) {
            Some((last, so_far)) => {
                last.extend(fields.iter().filter(|(_, field)| field.is_truthy()).cloned());
                so_far.push_str(&text);
            }
            None => self.details.push((Object::clone(&fields), text.to_string())),
        }
        Ok(text)
    }

    /// Gives the text of those of `parts` that are thoughts, if any are.
    pub fn add_thinking(&mut self, parts: &[Value]) -> Result<Option<Text>> {
        let (start, mut has_thoughts) = (self.thinking.len(), false);
        for part in parts {
            let [kind, thinking] = part.fields(["type", "thinking"])?;
            if kind == "thinking".into() {
                has_thoughts = true;
                self.thinking.push_str(&text_of(&thinking)?);
            }
        }
        Ok(has_thoughts.then(|| self.thinking[start..].into()))
    }

    pub fn into_completion(
        self,
        mut content: Value,
        given: Vec<Call>,
        mut finish: Finish,
        expectation: &Expectation,
    ) -> Result<Completion> {
        let (mut calls, mut call_fields) = (Calls::new(expectation), Object::default());
        for call in given.into_iter().filter(|_| finish.is_complete()) {
            let id = calls.add(&call.id, &call.name, &call.arguments)?.id.clone();
            let extra = call.extra_content.present();
            call_fields.insert_defined(id, extra.map(|it| object! { "extra_content" => it }));
        }
        // A refusal comes in place of the content, with an ordinary stop, and must not pass for an answer.
        if !self.refusal.is_empty() && !content.is_truthy() && calls.list.is_empty() {
            content = self.refusal.as_str().into();
            finish = Finish::failed("refusal", &content, true);
        }
        let details: String = self.details.iter().map(|(_, text)| text.as_str()).collect();
        let texts = [
            self.reasoning_content.as_ref(),
            Some(&self.reasoning),
            Some(&self.thinking),
            Some(&details),
        ];
        let reasoning = texts.into_iter().flatten().find(|text| !text.is_empty()).cloned();
        let metadata = self.into_metadata(call_fields, !calls.list.is_empty(), expectation);
        Ok(Completion {
            content,
            reasoning: reasoning.unwrap_or_default(),
            metadata,
            calls: calls.list,
            finish,
        })
    }

    fn into_metadata(
        self,
        call_fields: Object,
        has_calls: bool,
        expectation: &Expectation,
    ) -> Option<Value> {
        let mut metadata = Object::from_iter([("provider", KIND)]);
        metadata.insert_defined("images", Some(self.images).filter(|images| !images.is_empty()));
        // Models want their reasoning back only in a conversation with tools.
        if has_calls || !expectation.tools.is_empty() {
            let whole = |(mut entry, text): (Object, String)| {
                entry.extend(text_key(&entry).map(|key| (key, text)));
                Value::from(entry)
            };
            let thinking = Some(self.thinking).filter(|text| !text.is_empty()).map(|text| {
                let text = array![object! { "type" => "text", "text" => text }];
                array![object! { "type" => "thinking", "thinking" => text, "closed" => true }]
            });
            let has_reasoning = !self.reasoning.is_empty() && self.reasoning_content.is_none();
            let has_details = !self.details.is_empty();
            let message_fields = object! {
                "reasoning" =>? has_reasoning.then_some(self.reasoning),
                "reasoning_details" =>? has_details.then(|| self.details.into_iter().map(whole).collect::<Value>()),
                "extra_content" =>? self.extra_content,
                "thinking" =>? thinking,
            };
            metadata.insert_defined("reasoningContent", self.reasoning_content);
            metadata.insert_defined(
                "messageFields",
                Some(message_fields).filter(|it| *it != object! {}),
            );
            metadata.insert_defined("callFields", Some(call_fields).filter(|it| !it.is_empty()));
        }
        let is_plain =
            has_calls && metadata.len() == 2 && metadata.contains_key("reasoningContent");
        if metadata.len() == 1 {
            return None;
        }
        if !is_plain || expectation.has_preset {
            metadata.insert("server", &expectation.server);
        }
        Some(metadata.into())
    }
}

/// Where an entry of `reasoning_details` has its text, unless it is encrypted.
fn text_key(entry: &Object) -> Option<&'static str> {
    match entry.get("type")?.as_text()?.as_str() {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    }
}
