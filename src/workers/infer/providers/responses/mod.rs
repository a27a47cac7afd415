//! OpenAI's Responses protocol. Nothing is stored with the vendor: each request has the whole
//! history, with the model's reasoning as the vendor encrypted it.

mod input;
mod reply;
mod stream;

use super::completion::{Bill, Completion};
use super::expectation::Expectation;
use super::request::{Request, declaration, format_instruction, merge, named_schema};
use super::schema::Subset;
use super::stream::Assembler;
use super::{Protocol, openai_usage};
use crate::error::Result;
use crate::value::{Object, Value};
use crate::workers::infer::input::{ToolChoice, message};

pub const KIND: &str = "openai-responses";

/// One of the vendor's tools whose calls the caller must answer.
struct ClientTool {
    /// The `type` of the tool, and so the name of its action.
    name: &'static str,
    call_type: &'static str,
    output_type: &'static str,
}

const CLIENT_TOOLS: [ClientTool; 6] = [
    ClientTool {
        name: "apply_patch",
        call_type: "apply_patch_call",
        output_type: "apply_patch_call_output",
    },
    ClientTool {
        name: "computer",
        call_type: "computer_call",
        output_type: "computer_call_output",
    },
    ClientTool {
        name: "local_shell",
        call_type: "local_shell_call",
        output_type: "local_shell_call_output",
    },
    ClientTool {
        name: "mcp",
        call_type: "mcp_approval_request",
        output_type: "mcp_approval_response",
    },
    ClientTool { name: "shell", call_type: "shell_call", output_type: "shell_call_output" },
    ClientTool {
        name: "tool_search",
        call_type: "tool_search_call",
        output_type: "tool_search_output",
    },
];

fn client_tool(call_type: &str) -> Option<&'static ClientTool> {
    CLIENT_TOOLS.iter().find(|tool| tool.call_type == call_type)
}

/// The key under which an item has the id by which it is answered.
fn id_key(item_type: &str) -> &'static str {
    match item_type {
        "mcp_approval_request" => "id",
        "mcp_approval_response" => "approval_request_id",
        _ => "call_id",
    }
}

pub struct Responses;

impl Protocol for Responses {
    fn path(&self, _: &Request) -> String {
        "/responses".into()
    }

    fn fill_body(&self, body: &mut Object, request: &Request) -> Result<()> {
        let model = &request.input.common.model.name;
        let mut items = input::write(request)?;
        if let Some(format) = &request.input.output_format {
            if format.is_of_object()? {
                let format = object! { "type" => "json_schema" }
                    .spread(&named_schema(format, Subset::Whole)?)?;
                merge(body, "text", object! { "format" => format })?;
            } else {
                items.insert(0, message("system", format_instruction(format)?));
            }
        }
        body.insert("model", model);
        body.insert("input", items);
        body.insert("stream", request.streams);
        if !body.contains_key("store") {
            body.insert("store", false);
        }
        // Models from before reasoning refuse to be asked for it.
        if !(model.starts_with("gpt-3") || model.starts_with("gpt-4") || model.contains("-chat")) {
            let wanted = Value::from("reasoning.encrypted_content");
            let given = Value::from(body.get("include")).items()?.unwrap_or_default();
            let others = given.iter().filter(|it| **it != wanted).cloned();
            body.insert("include", Value::from_iter(others.chain([wanted.clone()])));
        }
        add_tools(body, request)?;
        if let Some(effort) = request.effort() {
            merge(body, "reasoning", object! { "effort" => effort })?;
        }
        request.add_generation(
            body,
            "The Responses protocol",
            ["temperature", "top_p", "", "max_output_tokens", "", ""],
        )
    }

    fn read_reply(&self, reply: &Value, expectation: &Expectation) -> Result<Completion> {
        reply::read(reply, expectation)
    }

    fn bill(&self, reply: &Value) -> Result<Bill> {
        openai_usage::read(&reply.get("usage")?)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<stream::Events>::default()
    }
}

fn add_tools(body: &mut Object, request: &Request) -> Result<()> {
    let mut tools = Vec::new();
    for (name, action) in request.functions()? {
        let subset =
            if action.is_strict { Subset::OpenAiStrict } else { request.dialect.tool_schemas };
        let mut tool = declaration(name, action, "parameters", subset)?;
        tool.insert("type", "function");
        // Left out, this would mean strict, and every optional argument would be filled in.
        tool.insert("strict", action.is_strict);
        tools.push(tool.into());
    }
    body.insert("tools", request.with_vendor_tools(tools));
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::Mode(mode) => (*mode).into(),
        ToolChoice::Named(name) => object! { "type" => "function", "name" => name },
    });
    body.insert_defined("tool_choice", choice);
    Ok(())
}
