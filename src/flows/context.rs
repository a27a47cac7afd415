//! The flows that end in a Context. The Nodes do the checking, and their errors pass through.

use foldhash::HashSet;

use super::{MCP, OBSERVE, TOOL};
use crate::error::{Result, ensure};
use crate::value::{Pending, Text, Value, json};
use crate::workers::context::repeats::first_id;

const UPDATE: &str = "CONTEXT.UPDATE";

pub async fn rag(runtime: Value, input: Value) -> Result<Value> {
    let [context, query, corpus, limit, max_tokens, options] =
        input.fields(["context", "query", "corpus", "limit", "maxTokens", "options"])?;
    let request = object! {
        "context" => context,
        "purpose" => "infer",
        "strategy" => object! { "kind" => "rag", "corpus" =>? corpus, "options" =>? options },
        "query" =>? query,
        "limit" =>? limit,
        "maxTokens" =>? max_tokens,
    };
    let output = invoke(&runtime, "CONTEXT.SELECT", request).await?;
    Ok(object! { "output" => &output, "context" => output.get("context")? })
}

pub async fn skill(runtime: Value, input: Value) -> Result<Value> {
    let [context, sources] = input.fields(["context", "sources"])?;
    let mut output = invoke(&runtime, "CONTEXT.LOAD", object! { "sources" => sources }).await?;
    if context.is_defined() {
        let add = without_known_messages(output.get("items")?, &context)?;
        let update = object! { "context" => context, "add" => add };
        output = invoke(&runtime, UPDATE, update).await?;
    }
    Ok(object! { "output" => &output, "context" => output })
}

/// A skill that is loaded again is no new turn, which is what UPDATE would take its Messages for.
fn without_known_messages(items: Value, context: &Value) -> Result<Value> {
    let with_ids = |items: &Value| items.rows(["id"], []).map(Option::unwrap_or_default);
    let known = with_ids(&context.get("items")?)?.into_iter();
    let known: HashSet<_> = known.filter_map(|(_, [id], [])| id.as_text()).collect();
    let is_known = |id: Text| first_id(&id).is_some() && known.contains(&id);
    let new =
        with_ids(&items)?.into_iter().filter(|(_, [id], [])| !id.as_text().is_some_and(is_known));
    Ok(new.map(|(item, ..)| item).collect())
}

pub async fn tool_call(runtime: Value, input: Value) -> Result<Value> {
    let [context, call] = input.fields(["context", "call"])?;
    let result = invoke(&runtime, TOOL, object! { "call" => &call }).await?;
    ensure(result.get("callId")?.is(&call.get("id")?), "Tool result callId mismatch")?;
    observe(&runtime, result.clone(), result, context).await
}

pub async fn mcp(runtime: Value, input: Value) -> Result<Value> {
    let [context, request] = input.fields(["context", "request"])?;
    let output = invoke(&runtime, MCP, request.clone()).await?;
    let [operation, call] = request.fields(["operation", "call"])?;
    let [answered, result] = output.fields(["operation", "result"])?;
    ensure(answered.is(&operation), "MCP operation mismatch")?;
    if operation == "discover".into() {
        return Ok(object! { "output" => output, "context" => context });
    }
    ensure(result.get("callId")?.is(&call.get("id")?), "MCP result callId mismatch")?;
    observe(&runtime, output, result, context).await
}

/// Adds an external `result` to `context`, and gives the flow's own result.
async fn observe(runtime: &Value, output: Value, result: Value, context: Value) -> Result<Value> {
    let observation = invoke(runtime, OBSERVE, object! { "result" => result }).await?;
    let update = object! { "context" => context, "ingress" => array![ingress(&observation)?] };
    let context = invoke(runtime, UPDATE, update).await?;
    Ok(object! { "output" => output, "observation" => observation, "context" => context })
}

/// The id is a hash of the observation, so repeating a call does not grow the Context.
fn ingress(observation: &Value) -> Result<Value> {
    let keys = ["callId", "source", "status", "message", "error", "references", "metadata"];
    let [call_id, source, status, message, error, references, metadata] =
        observation.fields(keys)?;
    let [role, name, content] = message.fields(["role", "name", "content"])?;
    let written = json::stringify(&array![&call_id, observation])?.unwrap_or_default();
    let copy = |reference: &Value| reference.spread(&Value::Undefined);
    let references = references.items()?.map(|it| it.iter().map(copy).collect::<Result<Value>>());
    let provenance = object! {
        "callId" => call_id,
        "source" => source,
        "status" => status,
        "messageRole" => role,
        "messageName" =>? name,
        "errorCode" =>? error.get("code")?,
        "references" =>? references.transpose()?,
    };
    Ok(object! {
        "id" => format!("observation:{}", json::sha256_hex(&written.to_utf8())),
        "sourceNode" => OBSERVE,
        "content" => content,
        "metadata" => metadata.spread(&provenance)?,
    })
}

fn invoke(runtime: &Value, node: &str, input: Value) -> Pending {
    runtime.call_method_async("invoke", &[node.into(), input])
}
