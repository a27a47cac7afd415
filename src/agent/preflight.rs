//! Matching a plan with the Workers that are to run it, before anything does.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::diagnostic::{Code, Pointer};
use super::plan::Plan;
use super::source::Part;
use crate::error::Result;
use crate::value::{Text, Value};

/// The Worker id for each bound task, by Graph.
type Tables = HashMap<usize, HashMap<Text, Text>>;

fn bindings_pointer() -> Pointer {
    Pointer::to(&["deployment", "bindings"])
}

/// Checks that a map of Graph to leaf to Worker names only Graphs and leaves that exist.
pub fn check_bindings(
    plan: &Plan,
    graph_names: &IndexSet<Text>,
    bindings: &Part,
) -> Result<Tables> {
    let mut tables = Tables::new();
    for (name, table) in bindings.entries()? {
        let graph = table
            .lookup(graph_names, &name, Code::UnknownGraph, || format!("unknown Graph {name}"));
        let Some(graph) = table.report.recover(graph)? else { continue };
        let leaves: IndexSet<Text> = plan.programs[graph].task_ids.iter().cloned().collect();
        for (leaf, worker) in table.entries()? {
            let unknown = || format!("unknown node {name}/{leaf}");
            table.report.recover(worker.lookup(&leaves, &leaf, Code::UnknownNode, unknown))?;
            tables.entry(graph).or_default().insert(leaf, worker.value.to_js_string()?);
        }
    }
    Ok(tables)
}

/// The Node types that each Worker exposes, by its id.
pub struct Workers(HashMap<Text, HashSet<Text>>);

impl Workers {
    /// Reads a list of `{ id, capabilities }`.
    pub fn read(list: &Value) -> Result<Self> {
        let worker = |worker: &Value| -> Result<_> {
            let [id, capabilities] = worker.fields(["id", "capabilities"])?;
            let nodes = capabilities.items()?.unwrap_or_default();
            Ok((id.to_js_string()?, nodes.iter().filter_map(Value::as_text).collect()))
        };
        list.items()?.unwrap_or_default().iter().map(worker).collect::<Result<_>>().map(Self)
    }
}

/// Checks that every leaf of `graphs` has a capable Worker. Gives, for each of those Graphs, the
/// Worker that each task is pinned to.
pub fn preflight(
    plan: &Plan,
    graphs: impl Iterator<Item = usize>,
    bindings: &Value,
    workers: &Workers,
) -> Result<Vec<Vec<Option<Text>>>> {
    let mut tables = check_bindings(
        plan,
        &plan.graphs.keys().cloned().collect(),
        &Part::new(bindings.clone(), bindings_pointer()),
    )?;
    let exposed: HashSet<&Text> = workers.0.values().flatten().collect();
    let pin_graph = |graph| {
        let (program, table) = (&plan.programs[graph], tables.remove(&graph).unwrap_or_default());
        let mut pins = Vec::new();
        for ((leaf, id), task) in program.leaves.iter().zip(&program.task_ids).zip(0..) {
            let node_type = &plan.invocation(graph, task).node_type;
            let pin = table.get(id).or_else(|| table.get(leaf.binding_id.as_ref()?));
            let is_served = match pin {
                Some(worker) => {
                    workers.0.get(worker).is_some_and(|nodes| nodes.contains(node_type))
                }
                None => exposed.contains(node_type),
            };
            let mut further = plan.invocation(graph, task).further_node_types();
            let lacking = further.find(|node| !exposed.contains(&Text::from(*node)));
            if let Some(node_type) = (!is_served).then_some(node_type.as_str()).or(lacking) {
                let place =
                    pin.filter(|_| !is_served).map(|it| format!(" at {it}")).unwrap_or_default();
                let message = format!("no registered Worker exposes {node_type}{place}");
                let at = bindings_pointer().child(plan.graph_name(graph)).child(id);
                return Err(at.error(Code::WorkerBinding, message));
            }
            pins.push(pin.cloned());
        }
        Ok(pins)
    };
    graphs.map(pin_graph).collect()
}

/// Which of the host's Workers `createAgent` registers, as `{ id, definition, services }`.
pub fn deployed_workers(plan: &Plan, registry: &Value, profiles: &Value) -> Result<Value> {
    let at = Pointer::to(&["deployment", "workers"]);
    let listed = plan.source.get("deployment")?.get("workers")?.items()?;
    let every_key = || -> Result<_> {
        let entry = |key| object! { "id" => key, "use" => key };
        Ok(registry.entries()?.unwrap_or_default().keys().map(entry).collect::<Vec<_>>().into())
    };
    let deploy = |entry: &Value| -> Result<Value> {
        let [id, name, profile] = entry.fields(["id", "use", "services"])?;
        let name = Part::new(name, at.clone()).identifier()?;
        let lookup = |table: &Value, key: Text, problem| {
            Some(table.own_path(&[key])?)
                .filter(Value::is_truthy)
                .ok_or_else(|| at.invalid(problem))
        };
        let supplied = lookup(registry, name, "unknown host Worker definition")?;
        let [definition, services] = match supplied.has("definition")? {
            true => supplied.fields(["definition", "services"])?,
            false => [supplied, Value::Undefined],
        };
        let services = match profile.as_text() {
            Some(profile) => lookup(profiles, profile, "unknown host services profile")?,
            None => services,
        };
        Ok(object! { "id" => id, "definition" => definition, "services" =>? services.present() })
    };
    listed.map_or_else(every_key, Ok)?.iter().map(deploy).collect()
}
