//! The problems of what the `ditto` command reads.

use super::config::texts;
use crate::agent::failures::{self, Call};
use crate::check::agent_nodes::Supplies;
use crate::check::definition::{self, Offer, Offered};
use crate::check::{self, Problem, environment, json_text, settings};
use crate::config::Environment;
use crate::error::Result;
use crate::text::secret::masked_line;
use crate::value::{Row, Text, Value};

exports![json, mcp_file, definition, mask, locate, config, failure_in, unguarded, unhandled];

fn json(text: Text) -> Result<Value> {
    Ok(Value::from_iter(json_text::problems(&text)))
}

fn mcp_file(text: Text) -> Result<Value> {
    check::mcp_file::read(&text)
}

fn definition(text: Text, workers: Option<Value>) -> Result<Value> {
    let offer = workers.as_ref().map(offer).transpose()?;
    definition::problems(&text, offer.as_ref()).map(Value::from_iter)
}

fn mask(line: Text) -> Result<Text> {
    Ok(masked_line(&line))
}

fn locate(text: Text, diagnostic: Value) -> Result<Problem> {
    definition::locate(&text, &diagnostic)
}

fn config(variables: Value, names: Value, text: Text) -> Result<Value> {
    let (in_file, settings) = settings::problems(&text)?;
    let environment = Environment { variables, names: texts(&names)? };
    let in_environment = environment::problems(&environment, &settings)?;
    Ok(array![Value::from_iter(in_file), Value::from_iter(in_environment)])
}

fn failure_in(output: Value) -> Result<Option<Text>> {
    failures::failure_in(&output)
}

fn unguarded(text: Text) -> Result<Value> {
    Ok(Value::from_iter(check::failures::warnings(&text)))
}

fn unhandled(definition: Value, calls: Value) -> Result<Value> {
    let rows = calls.rows(["step", "nodeId", "output"], [])?.unwrap_or_default().into_iter();
    let text = |value: Value| value.as_text().unwrap_or_default();
    let call = |(_, [step, id, output], []): Row<3, 0>| Call {
        step: text(step),
        node_id: text(id),
        output,
    };
    check::failures::errors(&definition, &rows.map(call).collect::<Vec<_>>()).map(Value::from_iter)
}

fn offer(source: &Value) -> Result<Offer> {
    let [workers, is_complete, has_built_in_memory] =
        source.fields(["workers", "isComplete", "hasBuiltInMemory"])?;
    let read = |worker: &Value| {
        let [key, node_types, needs_listing] =
            worker.fields(["key", "nodeTypes", "needsListing"])?;
        let (key, node_types) = (key.to_js_string()?, texts(&node_types)?);
        Ok(Offered { key, node_types, needs_listing: needs_listing.is_truthy() })
    };
    let workers = workers.items()?.unwrap_or_default().iter().map(read).collect::<Result<_>>()?;
    Ok(Offer {
        workers,
        is_complete: is_complete.is_truthy(),
        has_built_in_memory: has_built_in_memory.is_truthy(),
        supplies: supplies(&source.get("supplies")?)?,
    })
}

fn supplies(source: &Value) -> Result<Supplies> {
    let [tools, servers, policy, lacks_provider, lacks_model] =
        source.fields(["tools", "servers", "policy", "lacksProvider", "lacksModel"])?;
    Ok(Supplies {
        tools: tools.defined().map(texts).transpose()?,
        servers: servers.defined().map(texts).transpose()?,
        policy,
        lacks_provider: lacks_provider.is_truthy(),
        lacks_model: lacks_model.is_truthy(),
    })
}
