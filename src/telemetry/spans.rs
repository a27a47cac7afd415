//! What OpenTelemetry spans are called, and what they say. The `gen_ai.*` names are those of the
//! GenAI semantic conventions.
//!
//! Inputs and outputs are unchecked here, so only fields that hold the expected primitive are kept.

use crate::error::{Error, Result};
use crate::runtime::graph::APPROVAL_REQUIRED;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::spending::Spending;
use crate::workers::node_result::result_in;

/// `SpanKind`, as OpenTelemetry numbers it.
const INTERNAL: u32 = 0;
const SERVER: u32 = 1;
const CLIENT: u32 = 2;

/// The `name`, `kind` and `attributes` with which a span of `sort` begins.
pub fn opening(sort: &str, subject: &Value) -> Result<Value> {
    let mut attributes = Attributes::default();
    let (name, kind) = match sort {
        "model" => (model_call(subject, &mut attributes)?, CLIENT),
        "node" => node_call(subject, &mut attributes)?,
        "agent" => {
            attributes.set("gen_ai.agent.name", subject);
            (attributes.operation("invoke_agent", subject), INTERNAL)
        }
        _ => {
            attributes.set(&format!("ditto.{sort}.id"), subject);
            (title(sort, subject), INTERNAL)
        }
    };
    Ok(object! { "name" => name, "kind" => kind, "attributes" => attributes.0 })
}

/// The attributes with which it ends. `error.type` among them marks a failure, thrown or reported.
pub fn closing(sort: &str, outcome: Result<Value>) -> Result<Value> {
    let mut attributes = Attributes::default();
    let failure = match (sort, outcome) {
        ("model", Ok(output)) => {
            let [reason, usage] = output.fields(["finishReason", "usage"])?;
            attributes.usage(&usage)?;
            let reasons = reason.as_text().map(|reason| array![reason]);
            attributes.0.insert_defined("gen_ai.response.finish_reasons", reasons);
            (reason == "error".into()).then(|| "MODEL_ERROR".into())
        }
        ("node", Ok(output)) => {
            attributes.cost(&output)?;
            reported_failure(&output)?
        }
        (_, Ok(_)) => None,
        (_, Err(error)) if is_wait(sort, &error_type(&error)) => {
            attributes.0.insert("ditto.waiting", error_type(&error));
            None
        }
        (_, Err(error)) => {
            if sort == "model" {
                attributes.usage(&error.field("InferError", "usage"))?;
                attributes.set("http.response.status_code", &error.field("InferError", "status"));
                attributes.set("ditto.error.category", &error.field("InferError", "category"));
                // Not the vendor's message, which may quote a payload.
                attributes.copy(
                    &error.field("InferError", "vendor"),
                    ["code", "requestId"],
                    ["ditto.vendor.code", "ditto.vendor.request_id"],
                )?;
            }
            Some(error_type(&error))
        }
    };
    attributes.0.insert_defined("error.type", failure);
    Ok(attributes.0.into())
}

/// A captured input or output; nothing for one that has no JSON text.
pub fn payload(value: &Value) -> Value {
    json::stringify_unread(value).unwrap_or_default()
}

fn node_call(call: &Value, attributes: &mut Attributes) -> Result<(Text, u32)> {
    let [node, input, execution, envelope] =
        call.fields(["node", "input", "execution", "envelope"])?;
    attributes.set("ditto.node.type", &node);
    attributes.copy(
        &execution,
        ["graphId", "nodeId", "runId", "executionId"],
        ["ditto.graph.id", "ditto.node.id", "ditto.run.id", "ditto.execution.id"],
    )?;
    let node = node.as_text().unwrap_or_default();
    // The caller's span describes a tool call; doing so here too would count it twice.
    if envelope.is_defined() {
        attributes.set("ditto.worker.id", &envelope.get("target")?.get("workerId")?);
        return Ok((node, SERVER));
    }
    let is_action = matches!(node.as_str(), "INTERACTION.ACT.TOOL" | "INTERACTION.ACT.MCP");
    let tool_call = if is_action { input.get("call")? } else { Value::Undefined };
    if !tool_call.is_object() {
        return Ok((node, INTERNAL));
    }
    attributes.copy(&tool_call, ["id", "name"], ["gen_ai.tool.call.id", "gen_ai.tool.name"])?;
    Ok((attributes.operation("execute_tool", &tool_call.get("name")?), INTERNAL))
}

fn model_call(call: &Value, attributes: &mut Attributes) -> Result<Text> {
    let [input, kind, preset, name, streams] =
        call.fields(["input", "kind", "preset", "name", "streams"])?;
    let [model, generation, format] = input.fields(["model", "generation", "outputFormat"])?;
    let (operation, vendor) = match preset.as_text().or(kind.as_text()).as_deref() {
        Some("openai-compatible" | "openai-responses") => ("chat", "openai".into()),
        Some("azure") => ("chat", "azure.ai.openai".into()),
        Some("mistral") => ("chat", "mistral_ai".into()),
        Some("xai") => ("chat", "x_ai".into()),
        Some("gemini") => ("generate_content", "gcp.gemini".into()),
        Some(vendor) => ("chat", vendor.into()),
        None => ("chat", name.as_text().unwrap_or("custom".into())),
    };
    let model = model.get("model")?;
    attributes.0.insert("gen_ai.provider.name", vendor);
    attributes.set("ditto.provider.name", &name);
    attributes.set("gen_ai.request.model", &model);
    attributes.0.insert_defined("gen_ai.request.stream", streams.is_truthy().then_some(true));
    attributes.0.insert_defined("gen_ai.output.type", format.defined().map(|_| "json"));
    attributes.copy(
        &generation,
        ["temperature", "topP", "topK", "maxTokens", "seed"],
        [
            "gen_ai.request.temperature",
            "gen_ai.request.top_p",
            "gen_ai.request.top_k",
            "gen_ai.request.max_tokens",
            "gen_ai.request.seed",
        ],
    )?;
    Ok(attributes.operation(operation, &model))
}

/// Built-in Workers report failure as data: a `NodeResult` or an `ExternalResult`.
fn reported_failure(output: &Value) -> Result<Option<Text>> {
    let [status, error] = result_in(output)?.fields(["status", "error"])?;
    let status = status.as_text().filter(|it| matches!(&**it, "failed" | "timeout" | "cancelled"));
    let code = error.get("code")?.as_text();
    Ok(status.map(|status| code.unwrap_or(status)))
}

/// A run that stops to be resumed has not failed, nor has a call that is put off for its approval.
fn is_wait(sort: &str, code: &str) -> bool {
    match sort {
        "node" => code == APPROVAL_REQUIRED,
        _ => matches!(code, "AGENT_PAUSED" | "AGENT_SUSPENDED" | "GRAPH_SUSPENDED"),
    }
}

/// Never the message, which may quote a payload.
fn error_type(error: &Error) -> Text {
    error.describe().map_or("_OTHER".into(), |error| error.code.unwrap_or(error.name))
}

fn title(operation: &str, subject: &Value) -> Text {
    subject.as_nonempty().map_or(operation.into(), |it| format!("{operation} {it}").into())
}

#[derive(Default)]
struct Attributes(Object);

impl Attributes {
    fn set(&mut self, name: &str, value: &Value) {
        if value.is_string() || value.as_finite().is_some() {
            self.0.insert(name, value);
        }
    }

    fn copy<const N: usize>(
        &mut self,
        from: &Value,
        keys: [&'static str; N],
        names: [&str; N],
    ) -> Result<()> {
        names.into_iter().zip(from.fields(keys)?).for_each(|(name, value)| self.set(name, &value));
        Ok(())
    }

    /// Records a GenAI operation, and gives the name of its span.
    fn operation(&mut self, operation: &str, subject: &Value) -> Text {
        self.0.insert("gen_ai.operation.name", operation);
        title(operation, subject)
    }

    fn cost(&mut self, result: &Value) -> Result<()> {
        let node = result.get("node")?.as_text().unwrap_or_default();
        let cost = Spending::of_result(&node, result).and_then(|spent| spent.cost());
        self.0.insert_defined("ditto.cost", cost);
        Ok(())
    }

    fn usage(&mut self, usage: &Value) -> Result<()> {
        self.copy(
            usage,
            [
                "inputTokens",
                "outputTokens",
                "reasoningTokens",
                "cachedInputTokens",
                "cacheWriteInputTokens",
            ],
            [
                "gen_ai.usage.input_tokens",
                "gen_ai.usage.output_tokens",
                "gen_ai.usage.reasoning.output_tokens",
                "gen_ai.usage.cache_read.input_tokens",
                "gen_ai.usage.cache_creation.input_tokens",
            ],
        )
    }
}
