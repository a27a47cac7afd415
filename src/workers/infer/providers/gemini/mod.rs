//! Google's Gemini `generateContent` protocol.

mod contents;
mod partial_call;
mod reply;

use std::rc::Rc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Protocol;
use super::completion::{Bill, Completion};
use super::expectation::Expectation;
use super::history::Conversation;
use super::request::{Request, declaration, format_instruction, merge, thinking_budget};
use super::schema::Subset;
use super::stream::Assembler;
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::input::ToolChoice;

pub const KIND: &str = "gemini";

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

pub struct Gemini;

impl Protocol for Gemini {
    fn path(&self, request: &Request) -> String {
        let model = Text::from(model_name(request));
        let model = utf8_percent_encode(&model.to_utf8(), COMPONENT).to_string();
        let method =
            if request.streams { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("/models/{model}:{method}")
    }

    fn add_headers(&self, headers: &mut Object, api_key: Option<Text>) {
        headers.insert_defined("x-goog-api-key", api_key);
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let Conversation { mut system, turns } = contents::write(request)?;
        let mut config = generation_config(body, request)?;
        if let Some(format) = &request.input.output_format {
            // Gemini refuses a request that has both kinds of schema.
            config.remove("responseSchema");
            config.insert("responseMimeType", "application/json");
            match Subset::Gemini.fit(&format.schema)? {
                Some(schema) => config.insert("responseJsonSchema", schema),
                None => system.push(object! { "text" => format_instruction(format)? }),
            }
        }
        let content = |(is_assistant, parts): (bool, Vec<Value>)| {
            object! { "role" => if is_assistant { "model" } else { "user" }, "parts" => parts }
        };
        body.insert("contents", turns.into_iter().map(content).collect::<Value>());
        let system = Some(system).filter(|parts| !parts.is_empty());
        body.insert("systemInstruction", system.map(|parts| object! { "parts" => parts }));
        add_tools(body, request)?;
        body.insert("generationConfig", config);
        Ok(())
    }

    fn read_reply(&self, reply: &Value, expectation: &Expectation) -> Result<Completion> {
        reply::read(reply, expectation)
    }

    fn bill(&self, reply: &Value) -> Result<Bill> {
        reply::bill(&reply.get("usageMetadata")?)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<reply::Chunks>::default()
    }
}

fn model_name(request: &Request) -> &str {
    let name = &request.input.common.model.name;
    name.strip_prefix("models/").unwrap_or(name)
}

/// Gemini 3 brought thinking levels, files inside a function's response, and signatures that must be there.
fn is_gemini_3_or_later(request: &Request) -> bool {
    let version = model_name(request).strip_prefix("gemini-");
    version.is_some_and(|version| !version.starts_with("1.") && !version.starts_with("2."))
}

fn generation_config(body: &Object, request: &Request) -> Result<Object> {
    let given = body.get("generationConfig").and_then(Value::present);
    let given = given.cloned().unwrap_or(object! {});
    INPUT.object(&given, "generationConfig")?;
    let mut config = given.entries()?.map(Rc::unwrap_or_clone).unwrap_or_default();
    config.insert("candidateCount", 1);
    let names = ["temperature", "topP", "topK", "maxOutputTokens", "stopSequences", "seed"];
    request.add_generation(&mut config, "Gemini", names)?;
    if let Some(effort) = request.effort() {
        let thinking = match effort {
            _ if !is_gemini_3_or_later(request) => {
                object! { "thinkingBudget" => thinking_budget(effort) }
            }
            "none" => object! { "thinkingLevel" => "MINIMAL" },
            "xhigh" | "max" => object! { "thinkingLevel" => "HIGH" },
            level => object! { "thinkingLevel" => level.to_uppercase() },
        };
        merge(&mut config, "thinkingConfig", thinking)?;
    }
    Ok(config)
}

fn add_tools(body: &mut Object, request: &Request) -> Result<()> {
    let functions = request.functions()?;
    let declared = functions
        .iter()
        .map(|(name, action)| declaration(name, action, "parametersJsonSchema", Subset::Whole));
    let declared = declared.collect::<Result<Value>>()?;
    let ours = (!functions.is_empty()).then(|| object! { "functionDeclarations" => declared });
    body.insert("tools", request.with_vendor_tools(ours.into_iter().collect()));
    let config = match request.tool_choice() {
        Some(ToolChoice::Named(name)) => {
            object! { "mode" => "ANY", "allowedFunctionNames" => array![name] }
        }
        Some(ToolChoice::Mode("required")) => object! { "mode" => "ANY" },
        Some(ToolChoice::Mode("none")) => object! { "mode" => "NONE" },
        _ if functions.iter().any(|(_, action)| action.is_strict) => {
            object! { "mode" => "VALIDATED" }
        }
        Some(_) => object! { "mode" => "AUTO" },
        None => return Ok(()),
    };
    merge(body, "toolConfig", object! { "functionCallingConfig" => config })
}
