//! Failures that nothing deals with: a warning before a run, and an error after it.

use indexmap::IndexMap;

use super::definition::place;
use super::{MAX_PROBLEMS, Problem, json_text};
use crate::agent::compile::compile;
use crate::agent::failures::{self, Call, Unhandled};
use crate::agent::plan::Node;
use crate::error::Result;
use crate::value::Value;

const CODE: &str = "UNHANDLED_FAILURE";

/// A definition that does not compile has none: its errors come first.
pub fn warnings(text: &str) -> Vec<Problem> {
    let Ok((source, outline)) = json_text::read(text) else { return Vec::new() };
    let Ok(plan) = compile(&source) else { return Vec::new() };
    let warn = |(node, status): (&Node, &str)| {
        let problem = Problem::new(CODE, format!("nothing deals with a failure of {}", node.id));
        let hint = format!(
            r#"to stop on it, add "require": {{ "path": "{status}", "equals": "success" }}; to go on, read its {status}"#
        );
        place(problem.or_hint(Some(hint)).warning(), node.at.to_string().into(), &outline)
    };
    let mut problems: Vec<_> =
        failures::unguarded(&plan).into_iter().take(MAX_PROBLEMS).map(warn).collect();
    problems.sort_by_key(|it| it.position.map(|at| (at.line, at.column)));
    problems
}

/// One error for each declared node, which tells its first failure and counts the others.
pub fn errors(definition: &Value, calls: &[Call]) -> Result<Vec<Problem>> {
    let plan = compile(definition)?;
    let unhandled = failures::unhandled(&plan, calls)?;
    let mut by_node = IndexMap::<_, Vec<_>>::new();
    for failure in &unhandled {
        by_node.entry(failure.at.to_string()).or_default().push(failure);
    }
    let report = |(path, all): (String, Vec<&Unhandled>)| {
        let Unhandled { call, failure, .. } = all[0];
        let others =
            if all.len() > 1 { format!(" (and {} more)", all.len() - 1) } else { String::new() };
        let message =
            format!("{} failed, and nothing dealt with it: {failure}{others}", call.node_id);
        let hint =
            r#"give the node a "require" to stop the run there, or read its status to go on"#;
        Problem { path: Some(path.into()), ..Problem::new(CODE, message).or_hint(Some(hint)) }
    };
    Ok(by_node.into_iter().take(MAX_PROBLEMS).map(report).collect())
}
