//! A whole response.

use std::collections::HashSet;

use super::input::call_item;
use super::{KIND, client_tool, id_key};
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::providers::completion::{
    Calls, Completion, Finish, list_if_any, read_arguments, refuse_error,
};
use crate::workers::infer::providers::expectation::Expectation;

pub fn read(response: &Value, expectation: &Expectation) -> Result<Completion> {
    refuse_error(response, expectation)?;
    let [output, status, details] =
        REPLY.fields(response, "reply", ["output", "status", "incomplete_details"])?;
    let output = REPLY.list(&output, "output")?;
    let reason = details.get("reason")?.as_text();
    let mut finish = match (status.as_text().as_deref(), reason.as_deref()) {
        (_, Some(reason @ "content_filter")) => Finish::failed(reason, &Value::Undefined, true),
        (Some("incomplete"), _) => Finish::Length,
        (Some("completed") | None, _) => Finish::Stop,
        (Some(status @ ("failed" | "cancelled")), _) => {
            Finish::failed(status, &Value::Undefined, false)
        }
        _ => return Err(REPLY.error("The response is unfinished, or has an unknown status")),
    };
    let mut reader = Items {
        calls: Calls::new(expectation),
        takes_calls: finish.is_complete(),
        has_parallel_tool: expectation.tools.contains("parallel"),
        answered: answered_ids(&output)?,
        kept: Vec::new(),
        text: String::new(),
        reasoning: String::new(),
        refusal: String::new(),
    };
    output.iter().try_for_each(|item| reader.add(item))?;
    let Items { calls, kept, mut text, reasoning, refusal, .. } = reader;
    if !refusal.is_empty() && text.is_empty() && calls.list.is_empty() {
        finish = Finish::failed("refusal", &refusal.as_str().into(), true);
        text = refusal;
    }
    let metadata = object! { "provider" => KIND, "server" => &expectation.server, "items" => kept };
    Ok(Completion {
        content: text.into(),
        reasoning,
        metadata: Some(metadata),
        calls: calls.list,
        finish,
    })
}

/// The calls that the vendor ran itself, as it does a shell in its own container.
fn answered_ids(items: &[Value]) -> Result<HashSet<Text>> {
    let mut ids = HashSet::new();
    for item in items {
        let [kind, id] = item.fields(["type", "call_id"])?;
        ids.extend(
            id.as_text().filter(|_| kind.as_text().is_some_and(|it| it.ends_with("_output"))),
        );
    }
    Ok(ids)
}

struct Items<'a> {
    calls: Calls<'a>,
    takes_calls: bool,
    has_parallel_tool: bool,
    answered: HashSet<Text>,
    /// What goes back with the next request.
    kept: Vec<Value>,
    text: String,
    reasoning: String,
    refusal: String,
}

impl Items<'_> {
    fn add(&mut self, item: &Value) -> Result<()> {
        let keys = [
            "type",
            "content",
            "summary",
            "name",
            "arguments",
            "input",
            "id",
            "call_id",
            "execution",
        ];
        let [kind, content, summary, name, arguments, input, item_id, call_id, execution] =
            REPLY.fields(item, "output item", keys)?;
        let kind = kind.as_text().unwrap_or_default();
        // xAI reports the searches that it ran as calls of custom tools.
        let is_vendors = execution == "server".into()
            || call_id
                .as_text()
                .is_some_and(|id| self.answered.contains(&id) || id.starts_with("xs_call"));
        let call = match kind.as_str() {
            "message" => {
                for part in list_if_any(&content, "content")?.iter() {
                    let [text, refusal] = part.fields(["text", "refusal"])?;
                    self.text.extend(text.as_text().as_deref());
                    self.refusal.extend(refusal.as_text().as_deref());
                }
                None
            }
            "reasoning" => {
                for part in list_if_any(&summary, "summary")?
                    .iter()
                    .chain(list_if_any(&content, "content")?.iter())
                {
                    self.reasoning.extend(part.get("text")?.as_text().as_deref());
                }
                None
            }
            _ if is_vendors => None,
            "function_call" if !self.takes_calls => return Ok(()),
            "function_call" => Some((name, arguments)),
            "custom_tool_call" => Some((name, object! { "input" => input })),
            _ => client_tool(&kind)
                .map(|tool| own_fields(item).map(|it| (tool.name.into(), it)))
                .transpose()?,
        };
        let Some((name, arguments)) = call else {
            self.kept.push(item.clone());
            return Ok(());
        };
        if !self.takes_calls || self.add_wrapped(&name, &arguments)? {
            return Ok(());
        }
        let key = id_key(&kind);
        let call =
            self.calls.add(if key == "id" { &item_id } else { &call_id }, &name, &arguments)?;
        let mended = call.mistake.as_ref().map(|_| "{}");
        self.kept.push(item.spread(&object! { key => &call.id, "arguments" =>? mended })?);
        Ok(())
    }

    /// Models sometimes show the wrapper in which they make several calls at once.
    fn add_wrapped(&mut self, name: &Value, arguments: &Value) -> Result<bool> {
        let is_wrapper = *name == "parallel".into() && !self.has_parallel_tool;
        let uses = Value::from(is_wrapper.then(|| read_arguments(arguments)).flatten())
            .get("tool_uses")?
            .items()?;
        let Some(uses) = uses.filter(|uses| !uses.is_empty()) else { return Ok(false) };
        let first = self.calls.list.len();
        for wrapped in uses.iter() {
            let [recipient, parameters] = wrapped.fields(["recipient_name", "parameters"])?;
            let recipient = REPLY.text(&recipient, "tool name")?;
            let name = recipient.strip_prefix("functions.").unwrap_or(&recipient);
            self.calls.add(&Value::Undefined, &name.into(), &parameters)?;
        }
        self.kept
            .extend(self.calls.list[first..].iter().map(call_item).collect::<Result<Vec<_>>>()?);
        Ok(true)
    }
}

/// What an item asks for, without what only identifies it.
fn own_fields(item: &Value) -> Result<Value> {
    let fields = item.entries()?.unwrap_or_default();
    let is_own =
        |(key, _): &&(Text, Value)| !matches!(key.as_str(), "type" | "id" | "call_id" | "status");
    Ok(Object::from_distinct(fields.iter().filter(is_own).cloned().collect()).into())
}
