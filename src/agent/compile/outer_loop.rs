//! Checking a definition's `loop`.

use indexmap::{IndexMap, IndexSet};

use super::node::named_graph;
use crate::agent::diagnostic::Code;
use crate::agent::expression::{Condition, Expression, Root, Visible};
use crate::agent::plan::{OuterLoop, Step, Target};
use crate::agent::source::Part;
use crate::error::Result;
use crate::value::Text;

const AT_START: Visible = Visible::roots(&[Root::Input]);
const BEFORE_GRAPH: Visible = Visible::roots(&[Root::Input, Root::State]);
const AFTER_GRAPH: Visible = Visible::roots(&[Root::Input, Root::State, Root::Result]);
const AT_END: Visible =
    Visible::roots(&[Root::Input, Root::State, Root::Result, Root::Termination]);

pub fn parse(part: &Part, graph_names: &IndexSet<Text>) -> Result<OuterLoop> {
    let report = &part.report;
    let entry =
        part.only(&["entry", "maxIterations", "state", "while", "steps", "output"])?.field("entry");
    let entry_name = report.recover(entry.identifier())?;
    let max_iterations = report.recover(part.field("maxIterations").positive())?.unwrap_or(1);
    report.recover(part.ensure(part.optional("state").is_some(), "state is required"))?;
    let state = AT_START.parse(&part.field("state"))?;
    let condition = part.parse_optional("while", |it| BEFORE_GRAPH.condition(it))?;

    let declared = part.field("steps");
    let step_names: IndexSet<Text> = declared.object()?.keys().cloned().collect();
    let mut steps = IndexMap::new();
    for (name, part) in declared.entries()? {
        report.recover(part.with(&name).identifier())?;
        steps.extend(
            report.recover(step(&part, graph_names, &step_names))?.map(|step| (name, step)),
        );
    }
    let find_entry =
        |name: Text| entry.lookup(&step_names, &name, Code::InvalidValue, || "unknown step".into());
    let entry = report.recover(entry_name.map_or(Ok(0), find_entry))?.unwrap_or_default();
    let output = part.parse_optional("output", |it| AT_END.parse(it))?;
    Ok(OuterLoop { entry, max_iterations, state, condition, steps, output })
}

fn step(part: &Part, graph_names: &IndexSet<Text>, step_names: &IndexSet<Text>) -> Result<Step> {
    let report = &part.report;
    part.only(&["graph", "input", "assign", "transitions"])?;
    let graph = report.recover(named_graph(part, graph_names, "Graph"))?.unwrap_or_default();
    let input = BEFORE_GRAPH.required(part, "input")?;
    let assign = part.parse_optional("assign", assignments)?.unwrap_or_default();

    let list = part.field("transitions");
    let parts = list.nonempty_items("transitions must be nonempty")?;
    let (mut transitions, mut default) = (Vec::new(), None);
    for (position, part) in parts.iter().enumerate() {
        let is_last = position + 1 == parts.len();
        match report.recover(transition(part, is_last, step_names))? {
            Some((Some(when), target)) => {
                transitions.push((Condition { when, at: list.at.clone() }, target))
            }
            Some((None, target)) => default = Some(target),
            None if is_last => default = Some(Target::Next(0)),
            None => {}
        }
    }
    let default =
        default.ok_or_else(|| list.invalid("last transition must be an unconditional default"))?;
    Ok(Step { graph, input, assign, transitions, default, at: part.at.clone() })
}

fn assignments(table: &Part) -> Result<Vec<(Text, Expression)>> {
    let entries = table.entries()?;
    for (key, value) in &entries {
        table.report.recover(value.with(key).identifier())?;
    }
    entries.into_iter().map(|(key, value)| Ok((key, AFTER_GRAPH.parse(&value)?))).collect()
}

fn transition(
    part: &Part,
    is_last: bool,
    step_names: &IndexSet<Text>,
) -> Result<(Option<Expression>, Target)> {
    let next = part.only(&["when", "next", "end"])?.optional("next");
    let has_one_target = next.is_some() != part.optional("end").is_some();
    part.ensure(has_one_target, "transition needs exactly one of next and end")?;
    part.ensure(is_last || part.optional("when").is_some(), "default transition must be last")?;
    let when = part.parse_optional("when", |it| AFTER_GRAPH.parse(it))?;
    let Some(next) = next else { return Ok((when, Target::End(part.field("end").identifier()?))) };
    let name = next.identifier()?;
    let step =
        next.lookup(step_names, &name, Code::InvalidValue, || format!("unknown next step {name}"))?;
    Ok((when, Target::Next(step)))
}
