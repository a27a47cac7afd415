//! The chunks of a streamed reply.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use super::reply::{Call, Gathered, finish, is_function};
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::REPLY;
use crate::workers::infer::content::text_of;
use crate::workers::infer::providers::complaint::Complaint;
use crate::workers::infer::providers::completion::{
    Bill, Completion, fields_if_any, string_if_any,
};
use crate::workers::infer::providers::expectation::Expectation;
use crate::workers::infer::providers::openai_usage;
use crate::workers::infer::providers::stream::{Assembler, Delta, incomplete, parse_frame};

#[derive(Default)]
pub struct Chunks {
    content: String,
    gathered: Gathered,
    calls: PartialCalls,
    finish_reason: Value,
    error: Value,
    usage: Value,
    is_done: bool,
}

impl Assembler for Chunks {
    fn accept(
        &mut self,
        data: &str,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        if data == "[DONE]" {
            self.is_done = true;
            return Ok(());
        }
        let chunk = parse_frame(data)?;
        let [error, choices, usage, groq] =
            chunk.fields(["error", "choices", "usage", "x_groq"])?;
        if error.is_truthy() {
            let message = "Provider stream reported an error";
            return Err(Complaint::of_body(&chunk).into_error(REPLY.0, message, expectation));
        }
        if let Some(usage) = usage.present().or(groq.get("usage")?.present()) {
            self.usage = usage.clone();
            if choices.is_nullish() {
                return Ok(());
            }
        }
        let choices = REPLY.list(&choices, "choices")?;
        choices.first().map_or(Ok(()), |choice| self.accept_choice(choice, expectation, deltas))
    }

    fn has_ended(&self) -> bool {
        self.is_done
    }

    fn bill(&self) -> Result<Bill> {
        openai_usage::read(&self.usage)
    }

    fn finish(&mut self, expectation: &Expectation) -> Result<Completion> {
        if !self.is_done {
            return Err(incomplete("Provider stream ended before [DONE]"));
        }
        let whole = |PartialCall { id, name, arguments, extra_content }| Call {
            id: id.into(),
            name: name.into(),
            arguments: arguments.into(),
            extra_content,
        };
        let calls = take(&mut self.calls.by_index).into_values().map(whole).collect();
        let finish = finish(&self.finish_reason, take(&mut self.error))?;
        take(&mut self.gathered).into_completion(
            take(&mut self.content).into(),
            calls,
            finish,
            expectation,
        )
    }
}

impl Chunks {
    fn accept_choice(
        &mut self,
        choice: &Value,
        expectation: &Expectation,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let [delta, reason, usage, error] =
            REPLY.fields(choice, "choice", ["delta", "finish_reason", "usage", "error"])?;
        // Moonshot has its usage here.
        for (place, news) in
            [(&mut self.finish_reason, reason), (&mut self.usage, usage), (&mut self.error, error)]
        {
            if news.is_truthy() {
                *place = news;
            }
        }
        let [calls, content] = fields_if_any(&delta, "delta", ["tool_calls", "content"])?;
        let is_text_alone =
            content.is_string() && matches!(&delta, Value::Object(fields) if fields.len() == 1);
        if !is_text_alone {
            deltas.extend(self.gathered.add_side_fields(&delta, "delta")?.map(Delta::Reasoning));
        }
        if !calls.is_nullish() {
            for entry in REPLY.list(&calls, "delta.tool_calls")?.iter() {
                deltas.push(self.calls.accept(entry, expectation)?);
            }
        }
        let text = match &content {
            Value::Array(parts) => {
                deltas.extend(self.gathered.add_thinking(parts)?.map(Delta::Reasoning));
                Some(text_of(&content)?).filter(|text| !text.is_empty())
            }
            _ => string_if_any(&content, "delta.content")?,
        };
        if let Some(piece) = text {
            self.content.push_str(&piece);
            deltas.push(Delta::Text(piece));
        }
        Ok(())
    }
}

/// Servers number calls properly, not at all, or all alike. Each gets an index of its own here.
#[derive(Default)]
struct PartialCalls {
    by_index: BTreeMap<i64, PartialCall>,
    /// The call that the server last meant by each of its indexes, with no id or with a given one.
    meant: HashMap<(Option<i64>, Text), i64>,
    /// For a piece that has an id but no index.
    by_id: HashMap<Text, i64>,
}

#[derive(Default)]
struct PartialCall {
    id: String,
    name: String,
    arguments: String,
    extra_content: Value,
}

impl PartialCalls {
    fn accept(&mut self, entry: &Value, expectation: &Expectation) -> Result<Delta> {
        let [given, id, kind, function, extra_content] = REPLY.fields(
            entry,
            "tool call",
            ["index", "id", "type", "function", "extra_content"],
        )?;
        let [name, arguments] = fields_if_any(&function, "function", ["name", "arguments"])?;
        let id = string_if_any(&id, "tool call id")?.unwrap_or_default();
        let name = string_if_any(&name, "function.name")?.unwrap_or_default();
        let arguments = if arguments.is_object() {
            json::stringify(&arguments)?
        } else {
            string_if_any(&arguments, "function.arguments")?
        };
        let arguments = arguments.unwrap_or_default();
        // With neither index nor id, a guess could join two calls.
        let is_placed =
            given.present().map_or(!id.is_blank(), |it| it.as_integer().is_some_and(|it| it >= 0));
        REPLY.ensure(is_placed, "Invalid tool call index")?;
        REPLY.ensure(is_function(&kind), "Unsupported tool type")?;

        let given = given.as_integer();
        let known = match given {
            Some(_) => [id.clone(), Text::default()]
                .into_iter()
                .find_map(|id| self.meant.get(&(given, id))),
            None => self.by_id.get(&id),
        };
        let known = known.filter(|index| {
            !self.by_index[index].is_followed_by(&id, &name, &arguments, expectation)
        });
        let index = known.copied().unwrap_or_else(|| {
            let unused = self.by_index.last_key_value().map_or(0, |(last, _)| last + 1);
            given.filter(|index| !self.by_index.contains_key(index)).unwrap_or(unused)
        });
        self.meant.extend([((given, id.clone()), index), ((given, Text::default()), index)]);
        self.by_id.insert(id.clone(), index);

        let call = self.by_index.entry(index).or_default();
        call.extend(&id, &name, &arguments);
        if extra_content.is_object() {
            call.extra_content = extra_content;
        }
        let (id, name) = (call.id.as_str().into(), call.name.as_str().into());
        Ok(Delta::Action { index, id, name, arguments })
    }
}

impl PartialCall {
    /// Whether a piece under this call's index begins another call.
    fn is_followed_by(
        &self,
        id: &str,
        name: &str,
        arguments: &str,
        expectation: &Expectation,
    ) -> bool {
        if name.is_empty() || self.name.is_empty() {
            return false;
        }
        if !id.is_empty() && !self.id.is_empty() && id != self.id {
            return !self.arguments.is_empty() || expectation.tools.contains(self.name.as_str());
        }
        let is_closed =
            || self.arguments.trim_end().ends_with('}') && json::parse(&self.arguments).is_ok();
        let is_other_tool = name != self.name
            && [name, &self.name].iter().all(|it| expectation.tools.contains(*it));
        is_other_tool || (arguments.trim_start().starts_with('{') && is_closed())
    }

    /// Some servers repeat the whole id and name in every piece; others send them in parts.
    fn extend(&mut self, id: &str, name: &str, arguments: &str) {
        let repeats_id = !id.is_empty() && self.id == id;
        // Others make up a new id for every piece of the arguments.
        if !repeats_id && (self.id.is_empty() || !name.is_empty() || arguments.is_empty()) {
            self.id.push_str(id);
        }
        let repeats_name = self.name == name
            && (repeats_id || !self.arguments.is_empty() || !arguments.is_empty());
        if !repeats_name {
            self.name.push_str(name);
        }
        self.arguments.push_str(arguments);
    }
}
