//! Checking one Graph: its nodes, their order, its output and its conditions.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::local_loops;
use crate::agent::diagnostic::Code;
use crate::agent::expression::{Root, Visible};
use crate::agent::plan::{Action, Gate, Graph, Node, Requirement};
use crate::agent::source::Part;
use crate::error::Result;
use crate::runtime::schedule::{Topology, encode_topology, topological_order};
use crate::value::Text;

pub fn parse(part: &Part, graph_names: &IndexSet<Text>) -> Result<Graph> {
    let list = part.only(&["nodes", "output", "loops", "conditions"])?.field("nodes");
    let mut ids = IndexSet::new();
    let parse_node = |part| node(part, &mut ids, graph_names);
    let parts = list.nonempty_items("nodes must be a nonempty array")?;
    let declared = parts.iter().map(parse_node).collect::<Result<_>>()?;
    let nodes = in_canonical_order(declared, &ids, &list)?;

    let ids: IndexSet<Text> = nodes.iter().map(|node| node.id.clone()).collect();
    let output =
        part.optional("output").map(|it| Visible::input_and(&ids).parse(&it)).transpose()?;
    let loops =
        part.optional("loops").map(|it| local_loops::parse(&it, &nodes, &ids)).transpose()?;
    let at = part.at.clone();
    let mut graph = Graph { nodes, output, loops: loops.unwrap_or_default(), input_gate: None, at };
    if let Some(conditions) = part.optional("conditions") {
        add_conditions(&mut graph, &conditions, &ids)?;
    }
    Ok(graph)
}

/// A node whose dependencies are still names.
type Declared = (Node, IndexSet<Text>);

fn node(part: &Part, ids: &mut IndexSet<Text>, graph_names: &IndexSet<Text>) -> Result<Declared> {
    part.object()?;
    let id = part.field("id").identifier()?;
    part.only(&["id", "kind", "type", "graph", "dependsOn", "input", "require"])?;
    if !ids.insert(id.clone()) {
        return Err(part.at.child("id").error(Code::DuplicateNode, "duplicate node ID"));
    }
    let kind = part.optional("kind").map_or("node".into(), |kind| kind.value);
    let is_call = kind == "subgraph".into();
    part.ensure(is_call || kind == "node".into(), "invalid kind")?;

    let mut depends_on = IndexSet::new();
    if let Some(list) = part.optional("dependsOn") {
        let names = list.items("dependsOn must be an array")?;
        depends_on = names.iter().map(Part::identifier).collect::<Result<_>>()?;
        list.ensure(depends_on.len() == names.len(), "duplicate dependency")?;
    }
    let input =
        Visible::input_and(&depends_on).parse(&part.required("input", "input is required")?)?;
    let action = if is_call { call(part, graph_names)? } else { invocation(part)? };
    let node = Node {
        id,
        action,
        dependencies: Vec::new(),
        input,
        gates: Vec::new(),
        output_gate: None,
        is_skippable: false,
        at: part.at.clone(),
    };
    Ok((node, depends_on))
}

fn call(part: &Part, graph_names: &IndexSet<Text>) -> Result<Action> {
    let is_mixed = part.optional("type").or(part.optional("require")).is_some();
    part.ensure(!is_mixed, "subgraphs accept graph, not type or require")?;
    Ok(Action::Call { graph: named_graph(part, graph_names, "subgraph")? })
}

/// The Graph that the `graph` field of a call or a step names.
pub fn named_graph(part: &Part, graph_names: &IndexSet<Text>, noun: &str) -> Result<usize> {
    let field = part.field("graph");
    let name = field.identifier()?;
    let unknown = || field.at.error(Code::UnknownGraph, format!("unknown {noun} {name}"));
    graph_names.get_index_of(&name).ok_or_else(unknown)
}

fn invocation(part: &Part) -> Result<Action> {
    let field = part.field("type");
    let node_type = field.node_type().filter(|_| part.optional("graph").is_none());
    let node_type = node_type.ok_or_else(|| field.invalid("expected a qualified Node type"))?;
    let requirement = |part: Part| -> Result<_> {
        let equals =
            part.only(&["path", "equals"])?.required("equals", "require.equals is required")?;
        Ok(Requirement { path: part.field("path").path()?, equals: equals.value, at: part.at })
    };
    Ok(Action::Invoke {
        node_type,
        require: part.optional("require").map(requirement).transpose()?,
    })
}

fn in_canonical_order(
    declared: Vec<Declared>,
    ids: &IndexSet<Text>,
    list: &Part,
) -> Result<Vec<Node>> {
    let resolve = |(node, names): &Declared| -> Result<Vec<u32>> {
        let unknown = |name| {
            node.at
                .child("dependsOn")
                .error(Code::UnknownNode, format!("unknown dependency {name}"))
        };
        names
            .iter()
            .map(|name| ids.get_index_of(name).map(|it| it as u32).ok_or_else(|| unknown(name)))
            .collect()
    };
    let waits = declared.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    let order = topological_order(Topology::decode(&encode_topology(waits.len(), &waits)));
    if order.len() < declared.len() {
        return Err(list.at.error(Code::CyclicGraph, "cyclic dependency; use Loop for cycles"));
    }
    let positions = inverse(&order);
    let relocate = |((node, _), waits): (Declared, Vec<u32>)| Node {
        dependencies: waits.iter().map(|&it| positions[it as usize] as usize).collect(),
        ..node
    };
    Ok(rearranged(declared.into_iter().zip(waits).map(relocate).collect(), &order))
}

/// The position of each number in `order`.
pub fn inverse(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&item, position)| positions[item as usize] = position);
    positions
}

pub fn rearranged<T>(items: Vec<T>, order: &[u32]) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    order.iter().filter_map(|&item| items[item as usize].take()).collect()
}

/// A connection that a condition can gate. `None` is `@input`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Connection {
    /// From a position in the node's `dependencies`.
    ToNode {
        from: Option<usize>,
        node: usize,
    },
    ToOutput {
        from: Option<usize>,
    },
}

fn add_conditions(graph: &mut Graph, list: &Part, ids: &IndexSet<Text>) -> Result<()> {
    let projected: Option<HashSet<Root>> =
        graph.output.as_ref().map(|it| it.roots().into_iter().collect());
    let mut gated = HashSet::new();
    for part in list.items("conditions must be an array")? {
        part.only(&["from", "to", "when"])?;
        let connection = connection(graph, &part, ids, projected.as_ref())
            .ok_or_else(|| part.invalid("condition must name an existing connection"))?;
        let when = part.optional("when").ok_or_else(|| part.invalid("when is required"))?;
        part.ensure(gated.insert(connection), "duplicate condition for this connection")?;
        let condition = Visible::roots(&[Root::Input, Root::Result]).condition(&when)?;
        match connection {
            Connection::ToNode { from, node } => {
                graph.nodes[node].gates.push(Gate { from, condition })
            }
            Connection::ToOutput { from: Some(node) } => {
                graph.nodes[node].output_gate = Some(condition)
            }
            Connection::ToOutput { from: None } => graph.input_gate = Some(condition),
        }
    }
    for position in 0..graph.nodes.len() {
        let Node { gates, dependencies, .. } = &graph.nodes[position];
        graph.nodes[position].is_skippable =
            !gates.is_empty() || dependencies.iter().any(|&it| graph.nodes[it].is_skippable);
    }
    Ok(())
}

fn connection(
    graph: &Graph,
    part: &Part,
    ids: &IndexSet<Text>,
    projected: Option<&HashSet<Root>>,
) -> Option<Connection> {
    let (from, to) = (part.field("from").value.as_text()?, part.field("to").value.as_text()?);
    let from = if from == "@input" { None } else { Some(ids.get_index_of(&from)?) };
    if to == "@output" {
        // The default output holds every node, but not the input.
        let exists = projected
            .map_or(from.is_some(), |it| it.contains(&from.map_or(Root::Input, Root::Node)));
        return exists.then_some(Connection::ToOutput { from });
    }
    let node = ids.get_index_of(&to)?;
    let Node { dependencies, input, .. } = &graph.nodes[node];
    let from = match from {
        Some(source) => Some(dependencies.iter().position(|&it| it == source)?),
        None => input.roots().contains(&Root::Input).then_some(None)?,
    };
    Some(Connection::ToNode { from, node })
}
