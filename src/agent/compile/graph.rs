//! Checking one Graph: its nodes, their order, its output and its conditions.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::local_loops;
use super::node::{self, Declared};
use crate::agent::diagnostic::Code;
use crate::agent::expression::{Root, Visible};
use crate::agent::plan::{Gate, Graph, Node};
use crate::agent::source::Part;
use crate::error::Result;
use crate::runtime::schedule::{Topology, encode_topology, topological_order};
use crate::value::Text;

pub fn parse(part: &Part, graph_names: &IndexSet<Text>) -> Result<Graph> {
    let list = part.only(&["nodes", "output", "loops", "conditions"])?.field("nodes");
    let (mut ids, mut declared) = (IndexSet::new(), Vec::new());
    for part in list.nonempty_items("nodes must be a nonempty array")? {
        declared.extend(part.report.recover(node::parse(&part, &mut ids, graph_names))?);
    }
    let nodes = in_canonical_order(declared, &ids, &list)?;

    let ids: IndexSet<Text> = nodes.iter().map(|node| node.id.clone()).collect();
    let output = part.parse_optional("output", |it| Visible::input_and(&ids).parse(it))?;
    let loops = part.parse_optional("loops", |it| local_loops::parse(it, &nodes, &ids))?;
    let at = part.at.clone();
    let mut graph = Graph { nodes, output, loops: loops.unwrap_or_default(), input_gate: None, at };
    part.parse_optional("conditions", |it| add_conditions(&mut graph, it, &ids))?;
    Ok(graph)
}

fn in_canonical_order(
    declared: Vec<Declared>,
    ids: &IndexSet<Text>,
    list: &Part,
) -> Result<Vec<Node>> {
    let resolve = |(node, names): &Declared| -> Result<Vec<u32>> {
        let field = Part { at: node.at.child("dependsOn"), ..list.clone() };
        let find = |name| {
            field.lookup(ids, name, Code::UnknownNode, || format!("unknown dependency {name}"))
        };
        let found = names.iter().filter_map(|name| list.report.recover(find(name)).transpose());
        found.map(|position| position.map(|it| it as u32)).collect()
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
    let mut add = |part: &Part| {
        part.only(&["from", "to", "when"])?;
        let connection = connection(graph, part, ids, projected.as_ref())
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
        Ok(())
    };
    for part in list.items("conditions must be an array")? {
        list.report.recover(add(&part))?;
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
    let target = &graph.nodes[node];
    let from = match from {
        Some(source) => Some(target.dependencies.iter().position(|&it| it == source)?),
        None => target.reads_input().then_some(None)?,
    };
    Some(Connection::ToNode { from, node })
}
