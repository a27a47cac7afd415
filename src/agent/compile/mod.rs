//! From a definition to a [`Plan`].
//!
//! Usually only the first problem is reported, so the order of the checks is part of the API.

mod agent_node;
mod expand;
mod graph;
mod layout;
mod local_loops;
mod node;
mod outer_loop;

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::diagnostic::{Pointer, naming_node};
use super::plan::{Graph, Plan, Program};
use super::preflight::check_bindings;
use super::report::Report;
use super::source::{Part, plain_copy};
use crate::error::{Error, Result};
use crate::value::{Text, Value};

pub fn compile(source: &Value) -> Result<Plan> {
    check(source, Report::default()).map_err(|error| naming_node(error, source))
}

/// Every problem that does not follow from another, beginning with the one that `compile` gives.
pub fn problems(source: &Value) -> Vec<Error> {
    let report = Report::collecting();
    let last = check(source, report.clone()).err();
    report.into_problems().into_iter().chain(last).map(|it| naming_node(it, source)).collect()
}

fn check(source: &Value, report: Report) -> Result<Plan> {
    let root = Part { value: plain_copy(source)?, at: Pointer::default(), report };
    let report = &root.report;
    root.only(&["$schema", "version", "id", "graphs", "entry", "loop", "config", "deployment"])?;
    root.parse_optional("$schema", |it| it.ensure(it.value.is_string(), "expected a string"))?;
    let version = root.field("version");
    report.recover(version.ensure(version.value == 1.into(), "expected 1"))?;
    let id = report.recover(root.field("id").identifier())?.unwrap_or_default();
    let bindings = root.parse_optional("deployment", check_deployment)?.flatten();
    root.parse_optional("entry", |entry| {
        let is_valid = entry.value == "main".into() && root.optional("loop").is_none();
        entry.ensure(is_valid, "entry must be main and cannot accompany loop")
    })?;

    let declared = root.field("graphs");
    let names: IndexSet<Text> = declared.object()?.keys().cloned().collect();
    report.recover(declared.ensure(names.contains("main"), "a main Graph is required"))?;
    let problems_before = report.count();
    let mut graphs = IndexMap::new();
    for (name, part) in declared.entries()? {
        report.recover(part.with(&name).identifier())?;
        graphs.extend(report.recover(graph::parse(&part, &names))?.map(|graph| (name, graph)));
    }
    // Expanding needs sound Graphs, and bindings need their leaves.
    let programs = (report.count() == problems_before).then(|| report.recover(expand_all(&graphs)));
    let programs = programs.transpose()?.flatten().unwrap_or_default();

    let config = root.optional("config").map_or(object! {}, |config| config.value);
    let (source, digest) = (root.value.clone(), Default::default());
    let mut plan = Plan { source, id, config, graphs, programs, outer_loop: None, digest };
    if let Some(bindings) = bindings.filter(|_| !plan.programs.is_empty()) {
        check_bindings(&plan, &names, &bindings)?;
    }
    plan.outer_loop = root.parse_optional("loop", |part| outer_loop::parse(part, &names))?;
    Ok(plan)
}

fn expand_all(graphs: &IndexMap<Text, Graph>) -> Result<Vec<Program>> {
    let mut planner = layout::Planner::new(graphs);
    (0..graphs.len()).map(|entry| expand::expand(graphs, planner.lay_out(entry)?)).collect()
}

/// Gives the bindings, whose names can be checked only once the Graphs are expanded.
fn check_deployment(deployment: &Part) -> Result<Option<Part>> {
    let bindings =
        deployment.only(&["workers", "bindings"])?.parse_optional("bindings", |bindings| {
            for (graph, table) in bindings.entries()? {
                table.with(graph).identifier()?;
                table
                    .object()?
                    .values()
                    .try_for_each(|worker| table.with(worker).identifier().map(drop))?;
            }
            Ok(bindings.clone())
        })?;
    let mut ids = HashSet::new();
    let workers = deployment.parse_optional("workers", |list| list.items("expected an array"))?;
    for worker in workers.unwrap_or_default() {
        worker.report.recover(check_worker(&worker, &mut ids))?;
    }
    Ok(bindings)
}

fn check_worker(worker: &Part, ids: &mut HashSet<Text>) -> Result<()> {
    let id = worker.only(&["id", "use", "services"])?.field("id");
    let name = id.identifier()?;
    worker.field("use").identifier()?;
    worker.parse_optional("services", Part::identifier)?;
    id.ensure(ids.insert(name), "duplicate Worker ID")
}
