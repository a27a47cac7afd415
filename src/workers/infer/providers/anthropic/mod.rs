//! Anthropic's Messages protocol.

mod reply;
mod stream;

use super::Protocol;
use super::completion::{Bill, Completion, refuse_error};
use super::expectation::Expectation;
use super::history::{Conversation, IdRule, Turn, Vocabulary};
use super::request::{Request, declaration, format_instruction, merge, thinking_budget};
use super::schema::Subset;
use super::stream::Assembler;
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::{INPUT, REPLY};
use crate::workers::infer::content::{Media, Source};
use crate::workers::infer::input::{ToolChoice, message};

pub const KIND: &str = "anthropic";
/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;
const MIN_THINKING_BUDGET: i64 = 1024;

const VOCABULARY: Vocabulary = Vocabulary {
    text: |text| object! { "type" => "text", "text" => text },
    shares_text_parts: true,
    media: &media_block,
    result_parts: &[
        ("image", "source"),
        ("document", "source"),
        ("search_result", "source"),
        ("tool_reference", "tool_name"),
        ("browser_state", "type"),
    ],
};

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
        let Conversation { mut system, turns } = Conversation::of(&request.turns, blocks_of)?;
        let mut schema = None;
        if let Some(format) = &request.input.output_format {
            schema = Subset::Anthropic.fit(&format.schema)?;
            if schema.is_none() {
                system.push((VOCABULARY.text)(format_instruction(format)?));
            }
        }
        let turn = |(is_assistant, blocks)| {
            message(if is_assistant { "assistant" } else { "user" }, blocks)
        };
        body.insert("model", &common.model.name);
        body.insert("stream", request.streams);
        body.insert("messages", turns.into_iter().map(turn).collect::<Value>());
        body.insert("system", system);
        add_tools(body, request)?;
        if body.get("max_tokens").is_none_or(Value::is_nullish) {
            // Thinking counts against the limit.
            body.insert(
                "max_tokens",
                DEFAULT_MAX_TOKENS + request.effort().map_or(0, thinking_budget),
            );
        }
        let names = ["temperature", "top_p", "top_k", "max_tokens", "stop_sequences", ""];
        request.add_generation(body, "Anthropic", names)?;
        if let Some(schema) = schema {
            let format = object! { "type" => "json_schema", "schema" => schema };
            merge(body, "output_config", object! { "format" => format })?;
        }
        if common.generation.caches_prompt {
            merge(body, "cache_control", object! { "type" => "ephemeral" })?;
        }
        add_container(body, &request.turns)?;
        request.effort().map_or(Ok(()), |effort| add_effort(body, &common.model.name, effort))
    }

    fn read_reply(&self, reply: &Value, expectation: &Expectation) -> Result<Completion> {
        refuse_error(reply, expectation)?;
        let [blocks] = REPLY.fields(reply, "reply", ["content"])?;
        reply::completion(&REPLY.list(&blocks, "content")?, reply, expectation)
    }

    fn bill(&self, reply: &Value) -> Result<Bill> {
        reply.get("usage")?.present().map_or(Ok(Bill::default()), reply::bill)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<stream::Events>::default()
    }
}

fn add_tools(body: &mut Object, request: &Request) -> Result<()> {
    let mut tools = Vec::new();
    for (name, action) in request.functions()? {
        let subset = if action.is_strict { Subset::Anthropic } else { Subset::Whole };
        let mut tool = declaration(name, action, "input_schema", subset)?;
        tool.insert_defined("strict", action.is_strict.then_some(true));
        tools.push(tool.into());
    }
    body.insert("tools", request.with_vendor_tools(tools));
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::Mode("required") => object! { "type" => "any" },
        ToolChoice::Mode(mode) => object! { "type" => *mode },
        ToolChoice::Named(name) => object! { "type" => "tool", "name" => name },
    });
    choice.map_or(Ok(()), |choice| merge(body, "tool_choice", choice))
}

fn add_effort(body: &mut Object, model: &str, effort: &str) -> Result<()> {
    if effort == "none" {
        body.insert("thinking", object! { "type" => "disabled" });
        return Ok(());
    }
    if has_only_budgets(model) {
        // The budget is part of the limit, which must leave room for an answer.
        let limit = body.get("max_tokens").and_then(Value::as_integer).unwrap_or_default();
        let room = (limit - i64::from(DEFAULT_MAX_TOKENS)).max(limit / 2);
        let budget = i64::from(thinking_budget(effort)).min(room).max(MIN_THINKING_BUDGET);
        body.insert("thinking", object! { "type" => "enabled", "budget_tokens" => budget });
        return Ok(());
    }
    if !body.contains_key("thinking") {
        body.insert("thinking", object! { "type" => "adaptive" });
    }
    merge(
        body,
        "output_config",
        object! { "effort" => if effort == "minimal" { "low" } else { effort } },
    )
}

/// Adaptive thinking came with Claude 4.6.
fn has_only_budgets(model: &str) -> bool {
    ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"].iter().any(|version| model.contains(version))
}

/// Code that the vendor runs waits in its container for the results of the calls that it made.
fn add_container(body: &mut Object, turns: &[Turn]) -> Result<()> {
    let asking = turns.iter().rfind(|turn| !turn.is_tool_result());
    if let Some(turn) = asking.filter(|_| !body.contains_key("container")) {
        let [provider, container] = turn.metadata.fields(["provider", "container"])?;
        body.insert_defined("container", (provider == KIND.into()).then_some(container));
    }
    Ok(())
}

fn blocks_of(turn: &Turn) -> Result<Vec<Value>> {
    if turn.is_tool_result() {
        let id = IdRule::Word.fit(&INPUT.text(&turn.call_id, "actionRequestId")?);
        let content = turn.string_or_blocks(&VOCABULARY)?;
        return Ok(vec![
            object! { "type" => "tool_result", "tool_use_id" => id, "content" => content, "is_error" =>? turn.is_error()?.then_some(true) },
        ]);
    }
    if let Some(blocks) = turn.replayed(KIND, "contentBlocks")? {
        return blocks.iter().filter_map(|block| replayable(block).transpose()).collect();
    }
    let mut blocks = turn.blocks(&VOCABULARY)?;
    blocks.extend(turn.calls.iter().map(|call| {
        object! {
            "type" => "tool_use",
            "id" => IdRule::Word.fit(&call.id),
            "name" => &call.name,
            "input" => &call.arguments,
        }
    }));
    Ok(blocks)
}

/// Anthropic writes empty text blocks but refuses to read them.
fn replayable(block: &Value) -> Result<Option<Value>> {
    let [kind, text, id] = block.fields(["type", "text", "id"])?;
    Ok(match (kind.as_text().as_deref(), id.as_text()) {
        (Some("text"), _) if !text.is_truthy() => None,
        (Some("tool_use"), Some(id)) if IdRule::Word.fit(&id) != id => {
            Some(block.spread(&object! { "id" => IdRule::Word.fit(&id) })?)
        }
        _ => Some(block.clone()),
    })
}

fn media_block(media: &Media) -> Option<Value> {
    let source = match &media.source {
        Source::Url(url) => object! { "type" => "url", "url" => url },
        Source::Base64(data) => {
            object! { "type" => "base64", "media_type" => &media.media_type, "data" => data }
        }
    };
    match media.media_type.as_str() {
        "image/jpeg" | "image/png" | "image/gif" | "image/webp" => {
            Some(object! { "type" => "image", "source" => source })
        }
        _ => media.is_pdf().then(
            || object! { "type" => "document", "source" => source, "title" =>? media.name.clone() },
        ),
    }
}
