//! OpenAI's Chat Completions protocol, as OpenAI and the many servers that imitate it speak it.
//!
//! A request follows its preset's dialect. A reply is read in every dialect at once.

mod messages;
mod reply;
mod stream;

use super::completion::{Bill, Completion};
use super::expectation::Expectation;
use super::presets::{Effort, Format};
use super::request::{
    Request, declaration, format_instruction, merge, named_schema, thinking_budget,
};
use super::schema::Subset;
use super::stream::Assembler;
use super::{Protocol, openai_usage};
use crate::error::Result;
use crate::value::{Object, Value};
use crate::workers::infer::input::{ToolChoice, message};

pub const KIND: &str = "openai-compatible";

pub struct Chat;

impl Protocol for Chat {
    fn path(&self, _: &Request) -> String {
        "/chat/completions".into()
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let Request { input, dialect, .. } = request;
        let (format, instruction) = response_format(request)?;
        let instruction = instruction.map(|text| message("system", text));
        body.insert("model", &input.common.model.name);
        body.insert(
            "messages",
            Value::from_iter(instruction.into_iter().chain(messages::write(request)?)),
        );
        body.insert("stream", request.streams);
        if request.streams && dialect.asks_for_usage {
            body.insert("stream_options", object! { "include_usage" => true });
        }
        add_tools(body, request)?;
        let limit = match request.max_tokens_field.as_text().as_deref() {
            Some("max_tokens") => "max_tokens",
            Some("max_completion_tokens") => "max_completion_tokens",
            _ => dialect.max_tokens_field,
        };
        if limit == "max_tokens" && input.common.generation.max_tokens.is_some() {
            body.remove("max_completion_tokens");
        }
        request.add_generation(
            body,
            KIND,
            ["temperature", "top_p", "top_k", limit, "stop", dialect.seed_field],
        )?;
        body.insert("n", 1);
        body.insert_defined("response_format", format);
        if dialect.asks_for_cache && input.common.generation.caches_prompt {
            merge(body, "cache_control", object! { "type" => "ephemeral" })?;
        }
        request.effort().map_or(Ok(()), |effort| add_effort(body, dialect.effort, effort))
    }

    fn read_reply(&self, reply: &Value, expectation: &Expectation) -> Result<Completion> {
        reply::read(reply, expectation)
    }

    fn bill(&self, reply: &Value) -> Result<Bill> {
        openai_usage::read(&reply.get("usage")?)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<stream::Chunks>::default()
    }
}

fn add_tools(body: &mut Object, request: &Request) -> Result<()> {
    let tool = |function: Value| object! { "type" => "function", "function" => function };
    let mut tools = Vec::new();
    for (name, action) in request.functions()? {
        let subset = match request.dialect.tool_schemas {
            Subset::Whole if action.is_strict => Subset::OpenAiStrict,
            subset => subset,
        };
        let mut function = declaration(name, action, "parameters", subset)?;
        function.insert_defined("strict", action.is_strict.then_some(true));
        tools.push(tool(function.into()));
    }
    body.insert("tools", request.with_vendor_tools(tools));
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::Mode("required") => request.dialect.any_tool.into(),
        ToolChoice::Mode(mode) => (*mode).into(),
        ToolChoice::Named(name) => tool(object! { "name" => name }),
    });
    body.insert_defined("tool_choice", choice);
    Ok(())
}

/// The field, and the instruction for what the field cannot say.
fn response_format(request: &Request) -> Result<(Option<Value>, Option<Value>)> {
    let Some(format) = &request.input.output_format else { return Ok((None, None)) };
    Ok(match (request.dialect.format, format.is_of_object()?) {
        (Format::AnySchema, _) | (Format::ObjectSchema, true) => {
            let schema = named_schema(format, request.dialect.output_schemas)?;
            (Some(object! { "type" => "json_schema", "json_schema" => schema }), None)
        }
        (_, is_of_object) => (
            is_of_object.then(|| object! { "type" => "json_object" }),
            Some(format_instruction(format)?),
        ),
    })
}

fn add_effort(body: &mut Object, place: Effort, effort: &str) -> Result<()> {
    let thinks = effort != "none";
    match place {
        Effort::Field => body.insert("reasoning_effort", effort),
        Effort::Nested => merge(body, "reasoning", object! { "effort" => effort })?,
        Effort::Switch => {
            merge(
                body,
                "thinking",
                object! { "type" => if thinks { "enabled" } else { "disabled" } },
            )?;
            body.insert_defined("reasoning_effort", thinks.then_some(effort));
        }
        Effort::Budget => {
            body.insert("enable_thinking", thinks);
            body.insert_defined("thinking_budget", thinks.then(|| thinking_budget(effort)));
        }
    }
    Ok(())
}
