//! Checking what only an agent node has.

use indexmap::IndexSet;

use super::node::named_graph;
use crate::agent::conversation::settings;
use crate::agent::expression::{Expression, Visible};
use crate::agent::plan::{AgentNode, Tool};
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::{Object, Text, Value};
use crate::workers::interaction::tool::MAX_NAME_LENGTH;

pub fn fields() -> Vec<&'static str> {
    let fixed = [
        "id",
        "kind",
        "dependsOn",
        "input",
        "require",
        "join",
        "retry",
        "timeoutMs",
        "forEach",
        "tools",
    ];
    fixed.into_iter().chain(optional_settings()).collect()
}

fn optional_settings() -> impl Iterator<Item = &'static str> {
    settings::KEYS.into_iter().filter(|key| *key != "input")
}

/// One expression for `input` and all other fields that are evaluated.
pub fn settings(node: &Part, input: Expression, visible: Visible) -> Result<Expression> {
    let mut fields: Vec<(Text, _)> = vec![("input".into(), input)];
    for key in optional_settings() {
        let Some(part) = node.optional(key) else { continue };
        // A JSON Schema has its own `$ref`.
        let is_literal = key == "outputFormat" && part.optional("schema").is_some();
        let field = if is_literal {
            Expression::Constant(part.value.clone())
        } else {
            visible.parse(&part)?
        };
        fields.push((key.into(), field));
    }
    for (key, field) in &fields {
        if let Some(value) = constant(field).filter(|_| node.optional(key).is_some()) {
            let part = node.field(key);
            // What could not be parsed has been reported, and stands as `null`.
            if value != Value::Null || part.value == Value::Null {
                node.report.recover(settings::check(key, &part.with(value)))?;
            }
        }
    }
    Ok(Expression::Object(fields))
}

/// Its value, if that needs no evaluation.
fn constant(expression: &Expression) -> Option<Value> {
    match expression {
        Expression::Constant(value) => Some(value.clone()),
        Expression::Array(items) => items.iter().map(constant).collect(),
        Expression::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| Some((key, constant(field)?)));
            fields.collect::<Option<Object>>().map(Value::from)
        }
        _ => None,
    }
}

pub fn parse(node: &Part, graph_names: &IndexSet<Text>) -> Result<AgentNode> {
    let (mut tools, mut names) = (Vec::new(), IndexSet::new());
    let list = node.parse_optional("tools", |it| it.items("tools must be an array"))?;
    for part in list.unwrap_or_default() {
        let parsed = if part.value.is_object() { graph(&part, graph_names) } else { named(&part) };
        let Some(tool) = node.report.recover(parsed)? else { continue };
        let name = part.optional("graph").unwrap_or(part.clone()).value.to_js_string()?;
        node.report.recover(part.ensure(names.insert(name), "duplicate tool"))?;
        tools.push(tool);
    }
    Ok(AgentNode { tools, at: node.at.clone() })
}

fn named(part: &Part) -> Result<Tool> {
    let invalid = || part.invalid("expected a tool's name, server/name, server/* or { graph }");
    let name = part.value.as_nonblank().ok_or_else(invalid)?;
    match name.split_once('/') {
        None if name != "*" => Ok(Tool::Registered(name)),
        Some((server, tool)) if !server.is_empty() && !tool.is_empty() => {
            Ok(Tool::Mcp { server: server.into(), name: (tool != "*").then(|| tool.into()) })
        }
        _ => Err(invalid()),
    }
}

fn graph(part: &Part, graph_names: &IndexSet<Text>) -> Result<Tool> {
    part.only(&["graph", "description", "inputSchema"])?;
    let graph = named_graph(part, graph_names, "Graph")?;
    let name = graph_names[graph].clone();
    part.field("graph")
        .ensure(name.len() <= MAX_NAME_LENGTH, "a tool's name has at most 64 characters")?;
    let description = part.field("description");
    let problem = || {
        description.invalid("description is required: it tells the model when to call the Graph")
    };
    let description = description.value.as_nonblank().ok_or_else(problem)?;
    let schema = part.required("inputSchema", "inputSchema is required")?;
    let compiled_schema = settings::schema(&schema)?;
    Ok(Tool::Graph { graph, name, description, input_schema: schema.value, compiled_schema })
}
