//! Expressions as people write formulas, such as `length(result.items) ≥ 3`.
//! This is for reading only: nothing parses it.

use std::fmt::{Display, Formatter, Result};

use super::{Expression, Operation};
use crate::value::{Value, json};

impl Display for Expression {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Constant(value) => out.write_str(&literal(value)),
            Self::Array(items) => write!(out, "[{}]", listed(items)),
            Self::Object(fields) => {
                let fields = fields.iter().map(|(key, field)| format!("{key}: {field}"));
                write!(out, "{{{}}}", listed(fields))
            }
            Self::Reference(reference) => match &reference.default {
                Some(default) => write!(out, "{} ?? {}", reference.text, operand(default)),
                None => out.write_str(&reference.text),
            },
            Self::Map(map) => write!(out, "map({}, {})", map.items, map.value),
            Self::Filter(filter) => write!(out, "filter({}, {})", filter.items, filter.value),
            Self::Operation(operation) => match (symbol(operation), &operation.arguments[..]) {
                (Some(symbol), [only]) => write!(out, "{symbol} {}", operand(only)),
                (Some(symbol), [left, right]) => {
                    write!(out, "{} {symbol} {}", operand(left), operand(right))
                }
                (_, arguments) => write!(out, "{}({})", operation.name, listed(arguments)),
            },
        }
    }
}

/// The sign of an operator that is not written as a function.
fn symbol(operation: &Operation) -> Option<&str> {
    Some(match operation.name.as_str() {
        "eq" => "=",
        "ne" => "≠",
        "lt" => "<",
        "lte" => "≤",
        "gt" => ">",
        "gte" => "≥",
        "add" => "+",
        "subtract" => "-",
        "multiply" => "×",
        "divide" => "/",
        word @ ("and" | "or" | "not") => word,
        _ => return None,
    })
}

/// Parentheses go around whatever has a sign of its own, so there is no precedence to know.
fn operand(expression: &Expression) -> String {
    let is_compound = match expression {
        Expression::Operation(operation) => symbol(operation).is_some(),
        Expression::Reference(reference) => reference.default.is_some(),
        _ => false,
    };
    if is_compound { format!("({expression})") } else { expression.to_string() }
}

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

fn literal(value: &Value) -> String {
    // A definition is JSON, so each of its constants has a text.
    json::stringify(value).ok().flatten().unwrap_or_default().to_string()
}
