//! The problems of an `agent.json`, placed in its text.

use std::rc::Rc;

use super::agent_nodes::{self, Supplies};
use super::{MAX_PROBLEMS, Problem, json_text, memory_requests};
use crate::agent::compile;
use crate::agent::diagnostic::{Code, Pointer, segments};
use crate::error::{Error, Result};
use crate::text::positions::Outline;
use crate::text::spelling::did_you_mean;
use crate::value::{Text, Value};

/// The Workers that a run would have.
pub struct Offer {
    pub workers: Vec<Offered>,
    /// If a host may bring more, only a name that looks like a slip is a problem.
    pub is_complete: bool,
    /// Whether the MEMORY Nodes can only reach the built-in store.
    pub has_built_in_memory: bool,
    pub supplies: Supplies,
}

pub struct Offered {
    pub key: Text,
    pub node_types: Vec<Text>,
    /// Whether it takes part only if `deployment.workers` names it.
    pub needs_listing: bool,
}

impl Offer {
    /// `deployed` is `deployment.workers`. One that names an unknown Worker may mean any of them.
    fn node_types(&self, deployed: &Value) -> Result<Vec<Text>> {
        let uses = |list: Rc<Vec<Value>>| list.iter().map(|it| it.get("use")).collect();
        let listed: Option<Vec<Value>> = deployed.items()?.map(uses).transpose()?;
        let is_known = |key: &Value| self.workers.iter().any(|it| *key == (&it.key).into());
        let has_unknown = listed.iter().flatten().any(|key| !is_known(key));
        let takes_part = |worker: &&Offered| match &listed {
            Some(keys) => has_unknown || keys.contains(&(&worker.key).into()),
            None => !worker.needs_listing,
        };
        Ok(self.workers.iter().filter(takes_part).flat_map(|it| it.node_types.clone()).collect())
    }
}

pub fn problems(text: &str, offer: Option<&Offer>) -> Result<Vec<Problem>> {
    let (source, outline) = match json_text::read(text) {
        Ok(read) => read,
        Err(problem) => return Ok(vec![*problem]),
    };
    let invalid =
        compile::problems(&source).into_iter().map(|it| explained(placed(&it, &outline), &source));
    let mut problems: Vec<_> = json_text::silent_changes(text).into_iter().chain(invalid).collect();
    if let Some(offer) = offer {
        let node_types = offer.node_types(&source.get("deployment")?.get("workers")?)?;
        let lacking = agent_nodes::lacks(&source, &offer.supplies, &node_types, offer.is_complete)?;
        for error in unserved(&source, offer, &node_types)?.into_iter().chain(lacking) {
            problems.push(Problem { is_warning: !offer.is_complete, ..placed(&error, &outline) });
        }
        let is_warning = !(offer.is_complete && offer.has_built_in_memory);
        for error in memory_requests::unknown_fields(&source, offer.has_built_in_memory)? {
            problems.push(Problem { is_warning, ..placed(&error, &outline) });
        }
    }
    problems.sort_by_key(|it| it.position.map(|at| (at.line, at.column)));
    // A type that is malformed is served by no Worker either.
    problems.dedup_by(|later, earlier| {
        later.code == Code::WorkerBinding.as_str() && later.path == earlier.path
    });
    Ok(problems)
}

/// Places a diagnostic that comes from elsewhere, such as an error that a run threw.
pub fn locate(text: &str, diagnostic: &Value) -> Result<Problem> {
    let [code, path, message] =
        diagnostic.fields(["code", "path", "message"])?.map(|it| it.as_text().unwrap_or_default());
    let outline = json_text::read(text).map(|(_, outline)| outline).unwrap_or_default();
    Ok(place(Problem::new(&code, message), path, &outline))
}

fn placed(error: &Error, outline: &Outline) -> Problem {
    let code = error.describe().and_then(|it| it.code).unwrap_or_default();
    let problem = Problem::of(error, &code).or_hint(error.detail("choices").as_text());
    let path = error.detail("path").as_text().unwrap_or_default();
    place(problem.or_hint(advice(&code)), path, outline)
}

/// Adds the cause to a message that says only what was expected, as those of the JS package do.
fn explained(problem: Problem, source: &Value) -> Problem {
    let path = segments(problem.path.as_deref().unwrap_or_default());
    let written = source.own_path(&path).unwrap_or_default();
    let cause = match (problem.message.as_str(), written.as_text(), path.last()) {
        ("invalid reference path", ..) => {
            "a path is names of A-Z, a-z, 0-9, _ and -, with a dot between each two".into()
        }
        (message, _, Some(key)) if message.starts_with("expected") && written.is_undefined() => {
            format!("\"{key}\" is missing")
        }
        ("expected 1" | "expected a positive integer", Some(text), _)
            if text.parse::<u64>().is_ok() =>
        {
            "this is text: write the number without quotes".into()
        }
        (message, Some(_), _) if message.starts_with("expected an identifier") => {
            "use only A-Z, a-z, 0-9, _ and -, and begin with a letter or _".into()
        }
        _ => return problem,
    };
    Problem { hint: Some(Text::from(cause)), ..problem }
}

pub(super) fn place(problem: Problem, path: Text, outline: &Outline) -> Problem {
    let position = outline.position(&segments(&path), problem.code == Code::UnknownField.as_str());
    Problem { path: Some(path), ..problem.at(position) }
}

/// For a problem whose rule had no hint of its own.
fn advice(code: &str) -> Option<&'static str> {
    let by_code = [
        (Code::DuplicateNode, "each node of a Graph needs an id of its own"),
        (Code::CyclicGraph, "to repeat work, use the Graph's \"loops\" or the Agent's \"loop\""),
        (Code::InvalidReference, "a node reads only the nodes in its \"dependsOn\""),
        (Code::InvalidExpression, "check the operator's name, and the length of \"args\""),
        (Code::WorkerBinding, "add a Worker for it with --host"),
    ];
    by_code.into_iter().find(|(it, _)| it.as_str() == code).map(|(_, advice)| advice)
}

/// The Node types and the Workers that `source` names and `offer` lacks, however unsound it is.
fn unserved(source: &Value, offer: &Offer, node_types: &[Text]) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    let mut look_through = |list: Value, at: Pointer, field, known: &[Text], problem: &str| {
        for (index, entry) in list.items()?.unwrap_or_default().iter().enumerate() {
            let name = entry.get(field)?.as_text().filter(|name| !known.contains(name));
            let Some(name) = name.filter(|_| errors.len() < MAX_PROBLEMS) else { continue };
            let guess = did_you_mean(&name, known);
            if guess.is_some() || offer.is_complete {
                let at = at.child(index.to_string()).child(field);
                let detail = object! { "path" => at.to_string(), "hint" =>? guess };
                let error = at.error(Code::WorkerBinding, format!("{problem} {name}"));
                errors.push(error.with_detail(detail));
            }
        }
        Ok::<_, Error>(())
    };
    let deployed = source.get("deployment")?.get("workers")?;
    for (name, graph) in source.get("graphs")?.entries()?.unwrap_or_default().iter() {
        let at = Pointer::to(&["graphs", name, "nodes"]);
        look_through(graph.get("nodes")?, at, "type", node_types, "no Worker exposes")?;
    }
    let keys: Vec<Text> = offer.workers.iter().map(|it| it.key.clone()).collect();
    let at = Pointer::to(&["deployment", "workers"]);
    look_through(deployed, at, "use", &keys, "there is no Worker")?;
    Ok(errors)
}
