//! The AI SDK's language model interface, versions 2 to 4, as one more protocol. The model object
//! does the networking, so there is no URL here, and no Sandbox is asked.

mod prompt;
mod reply;

pub use reply::{delta, read_result, read_stream, translate_error};

use super::expectation::Expectation;
use super::request::{Request, declaration};
use super::schema::Subset;
use super::{history, presets};
use crate::error::Result;
use crate::value::{Object, Value};
use crate::workers::infer::check::INPUT;
use crate::workers::infer::input::{SampleInput, ToolChoice};

const KIND: &str = "ai-sdk";

/// The `options` of `doGenerate` or `doStream`, and the `expectation` with which to read the reply.
/// `to_url` makes a `URL` of a string.
pub fn prepare(model: &Value, input: &Value, to_url: &Value) -> Result<Value> {
    let [version, vendor] = model.fields(["specificationVersion", "provider"])?;
    let version = match version.as_text().as_deref() {
        Some("v2") => 2,
        Some("v3") => 3,
        Some("v4") => 4,
        _ => return Err(INPUT.error("Expected an AI SDK language model of version v2, v3 or v4")),
    };
    let input = SampleInput::read(input)?;
    let request = Request {
        turns: history::read(&input.messages)?,
        input,
        streams: false,
        dialect: &presets::PLAIN,
        has_preset: false,
        server: vendor.to_js_string()?,
        max_tokens_field: Value::Undefined,
    };
    let mut options = Object::from_iter([("prompt", prompt::write(&request, version, to_url)?)]);
    let names = ["temperature", "topP", "topK", "maxOutputTokens", "stopSequences", "seed"];
    request.add_generation(&mut options, KIND, names)?;
    add_tools(&mut options, &request)?;
    if let Some(effort) = request.effort() {
        INPUT.ensure(
            version >= 4,
            "generation.reasoningEffort needs an AI SDK model of version v4",
        )?;
        options.insert("reasoning", if effort == "max" { "xhigh" } else { effort });
    }
    if let Some(format) = &request.input.output_format {
        options.insert(
            "responseFormat",
            object! { "type" => "json", "schema" => &format.schema, "name" => &format.name },
        );
    }
    options.insert_defined("providerOptions", &request.input.common.model.provider_options);
    Ok(object! { "options" => options, "expectation" => Expectation::new(KIND, &request) })
}

fn add_tools(options: &mut Object, request: &Request) -> Result<()> {
    let mut tools = Vec::new();
    for (name, action) in request.functions()? {
        let mut tool = declaration(name, action, "inputSchema", Subset::Whole)?;
        tool.insert("type", "function");
        tool.insert_defined("strict", action.is_strict.then_some(true));
        tools.push(tool.into());
    }
    options.insert_defined("tools", request.with_vendor_tools(tools));
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::Mode(mode) => object! { "type" => *mode },
        ToolChoice::Named(name) => object! { "type" => "tool", "toolName" => name },
    });
    options.insert_defined("toolChoice", choice);
    Ok(())
}
