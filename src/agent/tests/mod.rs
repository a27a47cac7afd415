//! The compiler and the expression language, by the cases in the JSON files beside this one.
//!
//! A case gives the `graphs` of a definition, or an `expression` and perhaps its `input`. Each of
//! its other keys is something to [`observe`], with what that must be.

use super::Plan;
use super::compile::{compile, problems};
use super::diagnostic::to_diagnostic;
use super::expression::{Evaluator, Purpose, Root, Roots};
use crate::error::{Error, Result};
use crate::runtime::schedule::TaskId;
use crate::value::{Text, Value, json};

#[test]
fn calls_and_loops_expand() {
    check(include_str!("expansion.json"));
}

#[test]
fn faults_are_reported_in_order() {
    check(include_str!("diagnostics.json"));
}

#[test]
fn expressions_evaluate() {
    check(include_str!("expressions.json"));
}

fn check(cases: &str) {
    let entries = |value: &Value| match value {
        Value::Object(object) => object.clone(),
        _ => panic!("{value:?} is no object"),
    };
    // As text, so that the order of keys counts.
    let text = |value: &Value| json::stringify(value).unwrap().unwrap();
    let mut failures = Vec::new();
    for (name, case) in entries(&json::parse(cases).unwrap()).iter() {
        let mut expectations = 0;
        for (key, expected) in entries(case).iter() {
            if ["graphs", "expression", "input"].contains(&key.as_str()) {
                continue;
            }
            expectations += 1;
            let actual = observe(case, key).unwrap_or_else(summary);
            if text(&actual) != text(expected) {
                failures.push(format!("{name}: {key} is {}", text(&actual)));
            }
        }
        assert!(expectations > 0, "{name} expects nothing");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn observe(case: &Value, what: &str) -> Result<Value> {
    let [graphs, expression, input] = case.fields(["graphs", "expression", "input"])?;
    let node = object! { "id" => "a", "type" => "T.X", "input" => Value::Null };
    let around = object! { "main" => object! { "nodes" => array![node], "output" => expression } };
    let source =
        object! { "version" => 1, "id" => "case", "graphs" => graphs.defined().unwrap_or(&around) };
    Ok(match what {
        "problems" => {
            let all: Vec<_> = problems(&source).into_iter().map(summary).collect();
            assert_eq!(compile(&source).err().map(summary).as_ref(), all.first());
            all.into()
        }
        "tasks" => {
            Value::from_iter(tasks(&compile(&source)?).into_iter().map(|(id, dependencies)| {
                match dependencies.is_empty() {
                    true => id.to_string(),
                    false => format!("{id} <- {}", dependencies.join(" ")),
                }
            }))
        }
        "size" => {
            let tasks = tasks(&compile(&source)?);
            let dependencies: usize = tasks.iter().map(|(_, it)| it.len()).sum();
            object! { "tasks" => tasks.len(), "dependencies" => dependencies }
        }
        "value" => output(&compile(&source)?, input)?,
        "failure" => output(&compile(&source)?, input).err().map_or(Value::Null, summary),
        _ => panic!("{what} cannot be observed"),
    })
}

/// The id of each task of the first Graph, and those of its dependencies.
fn tasks(plan: &Plan) -> Vec<(Text, Vec<Text>)> {
    let program = &plan.programs[0];
    let id = |task: TaskId| program.task_ids[task as usize].clone();
    let describe = |task| (id(task), program.dependencies(task).into_iter().map(id).collect());
    (0..program.leaves.len() as TaskId).map(describe).collect()
}

fn output(plan: &Plan, input: Value) -> Result<Value> {
    let expression = plan.graphs[0].output.as_ref().expect("the case has an expression");
    Evaluator::new(&Input(input), &plan.config).evaluate(expression, Purpose::Keep)
}

struct Input(Value);

impl Roots for Input {
    fn read(&self, _: Root, path: &[Text]) -> Result<Option<Value>> {
        self.0.own_path(path).map(Some)
    }
}

fn summary(error: Error) -> Value {
    let fields = to_diagnostic(error).unwrap().fields(["code", "path", "message"]).unwrap();
    let [code, path, message] = fields.map(|it| it.as_text().unwrap());
    format!("{code} {path}: {message}").into()
}
