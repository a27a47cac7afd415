//! Checking one node of a Graph.

use std::rc::Rc;

use indexmap::IndexSet;

use super::agent_node;
use crate::agent::diagnostic::Code;
use crate::agent::expression::{Expression, Visible, guard_filter_values};
use crate::agent::plan::{Action, AgentNode, ForEach, Invocation, Node, Requirement};
use crate::agent::source::Part;
use crate::error::Result;
use crate::runtime::backoff::Backoff;
use crate::runtime::graph::Retry;
use crate::value::{MAX_TIMEOUT_MS, Text};
use crate::workers::infer::SAMPLE;

const FIELDS: [&str; 12] = [
    "id",
    "kind",
    "type",
    "graph",
    "dependsOn",
    "input",
    "require",
    "join",
    "retry",
    "timeoutMs",
    "forEach",
    "idempotent",
];
const LEAF_EXTENSIONS: [&str; 4] = ["retry", "timeoutMs", "forEach", "idempotent"];

const DEFAULT_DELAY_MS: u64 = 200;
const DEFAULT_MAX_DELAY_MS: u64 = 30_000;
const DEFAULT_ELEMENTS_AT_ONCE: u64 = 16;

/// A node whose dependencies are still names.
pub type Declared = (Node, IndexSet<Text>);

/// `ids` are those of the nodes before it, and gain this one's.
pub fn parse(
    part: &Part,
    ids: &mut IndexSet<Text>,
    graph_names: &IndexSet<Text>,
) -> Result<Declared> {
    let report = &part.report;
    part.object()?;
    let id = part.field("id").identifier()?;
    let kind = part.optional("kind").map_or("node".into(), |kind| kind.value);
    let (is_call, is_agent) = (kind == "subgraph".into(), kind == "agent".into());
    if is_agent { part.only(&agent_node::fields()) } else { part.only(&FIELDS) }?;
    if ids.contains(&id) {
        return Err(part.at.child("id").error(Code::DuplicateNode, "duplicate node ID"));
    }
    let is_known_kind = report
        .recover(part.ensure(is_call || is_agent || kind == "node".into(), "invalid kind"))?;

    let depends_on = report.recover(dependencies(part))?.unwrap_or_default();
    let visible = Visible::input_and(&depends_on);
    let for_input =
        if part.optional("forEach").is_some() { visible.with_element() } else { visible };
    let mut input = for_input.required(part, "input")?;
    if is_agent {
        input = agent_node::settings(part, input, for_input)?;
    }
    let action = is_known_kind.map(|()| match (is_call, is_agent) {
        (true, _) => call(part, graph_names),
        (_, true) => invocation(part, visible, Some(agent_node::parse(part, graph_names)?)),
        _ => invocation(part, visible, None),
    });
    let action = action.map(|action| report.recover(action)).transpose()?.flatten();
    if let Some(Action::Invoke(invocation)) = &action {
        guard_filter_values(&invocation.node_type, &mut input);
    }
    let joins_any = report.recover(part.parse_optional("join", join))?.flatten();
    ids.insert(id.clone());
    let node = Node {
        id,
        // Stands in for a broken one, in a plan that will not be used.
        action: action.unwrap_or(Action::Call { graph: 0 }),
        dependencies: Vec::new(),
        joins_any: joins_any.unwrap_or_default() && !depends_on.is_empty(),
        input,
        gates: Vec::new(),
        output_gate: None,
        is_skippable: false,
        at: part.at.clone(),
    };
    Ok((node, depends_on))
}

fn dependencies(part: &Part) -> Result<IndexSet<Text>> {
    let Some(list) = part.optional("dependsOn") else { return Ok(IndexSet::new()) };
    let names = list.items("dependsOn must be an array")?;
    let distinct: IndexSet<_> = names.iter().map(Part::identifier).collect::<Result<_>>()?;
    list.report.recover(list.ensure(distinct.len() == names.len(), "duplicate dependency"))?;
    Ok(distinct)
}

fn join(part: &Part) -> Result<bool> {
    let is_any = part.value == "any".into();
    part.ensure(is_any || part.value == "all".into(), "join must be all or any").map(|()| is_any)
}

fn call(part: &Part, graph_names: &IndexSet<Text>) -> Result<Action> {
    let is_mixed = part.optional("type").or(part.optional("require")).is_some();
    part.ensure(!is_mixed, "subgraphs accept graph, not type or require")?;
    if let Some(key) = LEAF_EXTENSIONS.iter().find(|key| part.optional(key).is_some()) {
        return Err(part.field(key).invalid(format!("{key} belongs on a node, not a subgraph")));
    }
    Ok(Action::Call { graph: named_graph(part, graph_names, "subgraph")? })
}

/// The Graph that the `graph` field of a call or a step names.
pub fn named_graph(part: &Part, graph_names: &IndexSet<Text>, noun: &str) -> Result<usize> {
    let field = part.field("graph");
    let name = field.identifier()?;
    field.lookup(graph_names, &name, Code::UnknownGraph, || format!("unknown {noun} {name}"))
}

fn invocation(part: &Part, visible: Visible, agent: Option<AgentNode>) -> Result<Action> {
    let report = &part.report;
    let field = part.field("type");
    let node_type = field.node_type().filter(|_| part.optional("graph").is_none());
    let node_type = node_type.or(agent.as_ref().map(|_| SAMPLE.into()));
    let node_type = node_type.ok_or_else(|| field.invalid("expected a qualified Node type"));
    let flag = |it: &Part| it.value.as_bool().ok_or_else(|| it.invalid("expected a boolean"));
    Ok(Action::Invoke(Box::new(Invocation {
        node_type: report.recover(node_type)?.unwrap_or_default(),
        require: part.parse_optional("require", requirement)?,
        retry: part.parse_optional("retry", retry)?,
        timeout_ms: part.parse_optional("timeoutMs", |it| milliseconds(it, 1))?,
        for_each: part.parse_optional("forEach", |it| for_each(it, visible))?,
        is_idempotent: part.parse_optional("idempotent", flag)?.unwrap_or_default(),
        agent: agent.map(Rc::new),
    })))
}

fn requirement(part: &Part) -> Result<Requirement> {
    let equals =
        part.only(&["path", "equals"])?.required("equals", "require.equals is required")?;
    Ok(Requirement { path: part.field("path").path()?, equals: equals.value, at: part.at.clone() })
}

fn retry(part: &Part) -> Result<Retry> {
    part.only(&["maxAttempts", "delayMs", "maxDelayMs"])?;
    let delay = |key| part.parse_optional(key, |it| milliseconds(it, 0));
    let max_attempts = part.field("maxAttempts").positive()?;
    let initial_ms = delay("delayMs")?.unwrap_or(DEFAULT_DELAY_MS) as f64;
    let max_ms = delay("maxDelayMs")?.unwrap_or(DEFAULT_MAX_DELAY_MS) as f64;
    Ok(Retry { max_attempts, backoff: Backoff { initial_ms, max_ms } })
}

fn milliseconds(part: &Part, least: i64) -> Result<u64> {
    let value = part.value.as_integer().filter(|it| (least..=MAX_TIMEOUT_MS).contains(it));
    let invalid =
        || part.invalid(format!("expected milliseconds from {least} to {MAX_TIMEOUT_MS}"));
    value.map(i64::unsigned_abs).ok_or_else(invalid)
}

fn for_each(part: &Part, visible: Visible) -> Result<ForEach> {
    let items: Expression = visible.required(part.only(&["items", "concurrency"])?, "items")?;
    let concurrency = part.parse_optional("concurrency", Part::positive)?;
    let concurrency = concurrency.unwrap_or(DEFAULT_ELEMENTS_AT_ONCE) as usize;
    Ok(ForEach { items, concurrency, at: part.at.child("items") })
}
