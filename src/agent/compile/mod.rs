//! From a definition to a [`Plan`].
//!
//! Only the first problem is reported, so the order of the checks is part of the API.

mod expand;
mod graph;
mod layout;
mod local_loops;
mod outer_loop;

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::diagnostic::{Pointer, naming_node};
use super::plan::Plan;
use super::preflight::check_bindings;
use super::source::{Part, plain_copy};
use crate::error::Result;
use crate::value::{Text, Value};

pub fn compile(source: &Value) -> Result<Plan> {
    plain_copy(source).and_then(compile_copy).map_err(|error| naming_node(error, source))
}

fn compile_copy(source: Value) -> Result<Plan> {
    let root = Part { value: source, at: Pointer::default() };
    root.only(&["$schema", "version", "id", "graphs", "entry", "loop", "config", "deployment"])?;
    if let Some(schema) = root.optional("$schema") {
        schema.ensure(schema.value.is_string(), "expected a string")?;
    }
    let version = root.field("version");
    version.ensure(version.value == 1.into(), "expected 1")?;
    let id = root.field("id").identifier()?;
    let deployment = root.optional("deployment");
    deployment.as_ref().map(check_deployment).transpose()?;
    let outer_loop = root.optional("loop");
    if let Some(entry) = root.optional("entry") {
        let is_valid = entry.value == "main".into() && outer_loop.is_none();
        entry.ensure(is_valid, "entry must be main and cannot accompany loop")?;
    }

    let declared = root.field("graphs");
    let names: IndexSet<Text> = declared.object()?.keys().cloned().collect();
    declared.ensure(names.contains("main"), "a main Graph is required")?;
    let mut graphs = IndexMap::new();
    for (name, part) in declared.entries()? {
        graphs.insert(part.with(name).identifier()?, graph::parse(&part, &names)?);
    }
    let mut planner = layout::Planner::new(&graphs);
    let expand = |entry| expand::expand(&graphs, planner.lay_out(entry)?);
    let programs = (0..graphs.len()).map(expand).collect::<Result<_>>()?;

    let config = root.optional("config").map_or(object! {}, |config| config.value);
    let source = root.value;
    let mut plan =
        Plan { source, id, config, graphs, programs, outer_loop: None, digest: Default::default() };
    if let Some(bindings) = deployment.and_then(|deployment| deployment.optional("bindings")) {
        check_bindings(&plan, &bindings.value)?;
    }
    plan.outer_loop = outer_loop.map(|part| outer_loop::parse(&part, &names)).transpose()?;
    Ok(plan)
}

fn check_deployment(deployment: &Part) -> Result<()> {
    deployment.only(&["workers", "bindings"])?;
    if let Some(bindings) = deployment.optional("bindings") {
        for (graph, table) in bindings.entries()? {
            table.with(graph).identifier()?;
            for worker in table.object()?.values() {
                table.with(worker).identifier()?;
            }
        }
    }
    let Some(workers) = deployment.optional("workers") else { return Ok(()) };
    let mut ids = HashSet::new();
    for worker in workers.items("expected an array")? {
        let id = worker.only(&["id", "use", "services"])?.field("id");
        let name = id.identifier()?;
        worker.field("use").identifier()?;
        worker.optional("services").map(|services| services.identifier()).transpose()?;
        id.ensure(ids.insert(name), "duplicate Worker ID")?;
    }
    Ok(())
}
