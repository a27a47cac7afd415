//! Failures that a Node returns as its output, and whether the definition deals with them.
//!
//! It does if a `require` or an expression reads the failure's `status` or `error`, or if another
//! Node is given it. Merely putting it in the result does not count.

mod trace;
mod usage;

use foldhash::{HashMap, HashSet};

use super::Plan;
use super::diagnostic::Pointer;
use super::expression::Expression;
use super::plan::{Invocation, Node};
use crate::error::Result;
use crate::runtime::graph::composite::SEPARATOR;
use crate::value::{Text, Value};
use crate::workers::infer::failure::reason_in;
use crate::workers::node_result::result_in;
use trace::{Leaf, Trace};

const MCP: &str = "INTERACTION.ACT.MCP";
/// It restates the failure that it was given.
const OBSERVE: &str = "INTERACTION.OBSERVE";
/// The beginnings of the built-in types that can return a failure.
const FALLIBLE: [&str; 4] = ["INFER.", "MEMORY.", "RETRIEVAL.", "INTERACTION.ACT."];

/// A call that has an output.
pub struct Call {
    /// The Loop's step, by name. A definition without a Loop has only one.
    pub step: Text,
    /// With its rounds and its index, if it has any.
    pub node_id: Text,
    pub output: Value,
}

pub struct Unhandled<'a> {
    pub call: &'a Call,
    pub failure: Text,
    pub at: Pointer,
}

/// `code: message`, if `output` is a `NodeResult`, an `ExternalResult` or a receipt that failed.
pub fn failure_in(output: &Value) -> Result<Option<Text>> {
    let [status, error] = result_in(output)?.fields(["status", "error"])?;
    if status.as_text().is_none_or(|it| it == "success" || it == "accepted") {
        return Ok(None);
    }
    let [code, message] = error.fields(["code", "message"])?.map(|it| it.as_text());
    let reason = reason_in(&error)?;
    Ok(code.map(|code| format!("{code}: {}{reason}", message.unwrap_or_default()).into()))
}

/// The declared nodes of built-in types whose failure nothing would deal with, each once, with the
/// path to `status` in its output.
pub fn unguarded(plan: &Plan) -> Vec<(&Node, &'static str)> {
    let trace = Trace::of(plan, &|_, _| true);
    let mut seen = HashSet::default();
    let exposed = trace.leaves().filter(|it| !trace.is_handled(it) && can_fail(it));
    let distinct = exposed.filter(|leaf| seen.insert(std::ptr::from_ref(leaf.node)));
    let status = |leaf: &Leaf| if is_wrapped(leaf.invocation) { "result.status" } else { "status" };
    distinct.map(|leaf| (leaf.node, status(&leaf))).collect()
}

/// The failures among a run's calls that nothing dealt with. A node that was never called has dealt
/// with nothing.
pub fn unhandled<'a>(plan: &Plan, calls: &'a [Call]) -> Result<Vec<Unhandled<'a>>> {
    let key = |call: &Call| {
        let step = plan.outer_loop.as_ref().and_then(|it| it.steps.get_index_of(&call.step));
        (step.unwrap_or(0), declared_path(&call.node_id))
    };
    let called: HashSet<_> = calls.iter().map(key).collect();
    let trace = Trace::of(plan, &|step, path| called.contains(&(step, path.to_owned())));
    let exposed = trace.leaves().filter(|it| !trace.is_handled(it));
    let exposed: HashMap<_, _> = exposed
        .filter(|leaf| leaf.invocation.node_type != OBSERVE && leaf.invocation.agent.is_none())
        .map(|leaf| ((leaf.step, leaf.path), &leaf.node.at))
        .collect();
    let mut found = Vec::new();
    for call in calls {
        if let Some(&at) = exposed.get(&key(call))
            && let Some(failure) = failure_in(&call.output)?
        {
            found.push(Unhandled { call, failure, at: at.clone() });
        }
    }
    Ok(found)
}

/// Whether the node's output has the result under `result`.
fn is_wrapped(invocation: &Invocation) -> bool {
    invocation.node_type == MCP
}

fn can_fail(leaf: &Leaf) -> bool {
    // A discovery has no status, and rejects when it fails.
    let is_discovery = |(key, value): &(Text, Expression)| {
        key == "operation" && matches!(value, Expression::Constant(it) if *it == "discover".into())
    };
    let discovers =
        || matches!(&leaf.node.input, Expression::Object(it) if it.iter().any(is_discovery));
    FALLIBLE.iter().any(|start| leaf.invocation.node_type.starts_with(start))
        && leaf.invocation.agent.is_none()
        && !(is_wrapped(leaf.invocation) && discovers())
}

/// `poll#0.0.2/ask[3]` is a call of `poll/ask`, and `chat:1:refund` one of the agent node `chat`.
fn declared_path(node_id: &str) -> String {
    let leaf = node_id.split(SEPARATOR).next().unwrap_or_default();
    let names = leaf.split('/').filter_map(|part| part.split(['#', '[']).next());
    names.collect::<Vec<_>>().join("/")
}
