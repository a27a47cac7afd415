//! Checking a definition's `loop`.

use indexmap::{IndexMap, IndexSet};

use super::graph::named_graph;
use crate::agent::expression::{Condition, Root, Visible};
use crate::agent::plan::{OuterLoop, Step, Target};
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::Text;

const AT_START: &[Root] = &[Root::Input];
const BEFORE_GRAPH: &[Root] = &[Root::Input, Root::State];
const AFTER_GRAPH: &[Root] = &[Root::Input, Root::State, Root::Result];
const AT_END: &[Root] = &[Root::Input, Root::State, Root::Result, Root::Termination];

pub fn parse(part: &Part, graph_names: &IndexSet<Text>) -> Result<OuterLoop> {
    let entry =
        part.only(&["entry", "maxIterations", "state", "while", "steps", "output"])?.field("entry");
    let entry_name = entry.identifier()?;
    let max_iterations = part.field("maxIterations").positive()?;
    let state = part.optional("state").ok_or_else(|| part.invalid("state is required"))?;
    let state = Visible::roots(AT_START).parse(&state)?;
    let condition =
        part.optional("while").map(|it| Visible::roots(BEFORE_GRAPH).condition(&it)).transpose()?;

    let declared = part.field("steps");
    let step_names: IndexSet<Text> = declared.object()?.keys().cloned().collect();
    let mut steps = IndexMap::new();
    for (name, part) in declared.entries()? {
        steps.insert(part.with(name).identifier()?, step(&part, graph_names, &step_names)?);
    }
    let entry = steps.get_index_of(&entry_name).ok_or_else(|| entry.invalid("unknown step"))?;
    let output = part.optional("output").map(|it| Visible::roots(AT_END).parse(&it)).transpose()?;
    Ok(OuterLoop { entry, max_iterations, state, condition, steps, output })
}

fn step(part: &Part, graph_names: &IndexSet<Text>, step_names: &IndexSet<Text>) -> Result<Step> {
    let graph = named_graph(
        part.only(&["graph", "input", "assign", "transitions"])?,
        graph_names,
        "Graph",
    )?;
    let input =
        Visible::roots(BEFORE_GRAPH).parse(&part.required("input", "input is required")?)?;

    let mut assign = Vec::new();
    if let Some(table) = part.optional("assign") {
        let entries = table.entries()?;
        entries.iter().try_for_each(|(key, value)| value.with(key).identifier().map(drop))?;
        for (key, value) in entries {
            assign.push((key, Visible::roots(AFTER_GRAPH).parse(&value)?));
        }
    }

    let list = part.field("transitions");
    let parts = list.nonempty_items("transitions must be nonempty")?;
    let mut transitions = Vec::new();
    for (position, transition) in parts.iter().enumerate() {
        let (next, end) = (transition.optional("next"), transition.optional("end"));
        transition.only(&["when", "next", "end"])?;
        transition.ensure(
            next.is_some() != end.is_some(),
            "transition needs exactly one of next and end",
        )?;
        let Some(when) = transition.optional("when") else {
            transition.ensure(position + 1 == parts.len(), "default transition must be last")?;
            let default = target(transition, step_names)?;
            return Ok(Step { graph, input, assign, transitions, default, at: part.at.clone() });
        };
        let when = Visible::roots(AFTER_GRAPH).parse(&when)?;
        transitions
            .push((Condition { when, at: list.at.clone() }, target(transition, step_names)?));
    }
    Err(list.invalid("last transition must be an unconditional default"))
}

fn target(transition: &Part, step_names: &IndexSet<Text>) -> Result<Target> {
    let Some(next) = transition.optional("next") else {
        return transition.field("end").identifier().map(Target::End);
    };
    let name = next.identifier()?;
    let step = step_names.get_index_of(&name);
    step.map(Target::Next).ok_or_else(|| next.invalid(format!("unknown next step {name}")))
}
