//! Keeping data from becoming a condition.
//!
//! `{ "filter": { "user": { "$ref": "input.user" } } }` means one user. Were the input to hold
//! `{ "gte": "" }`, a store would read it as every user. Only the definition shows which objects its
//! author wrote, so the places where another could arrive are marked here. The evaluation replaces
//! it by a value that the Worker refuses.

use super::{Expression, Operator};

const FILTERING_NODES: [&str; 3] = ["MEMORY.QUERY", "MEMORY.SEARCH", "RETRIEVAL.SEARCH"];

/// Guards the values of the filter in `input`, if the Node takes one.
pub fn guard_filter_values(node_type: &str, input: &mut Expression) {
    if FILTERING_NODES.contains(&node_type) {
        each_written_field(input, &mut |name, filter| {
            if name == "filter" {
                each_written_field(filter, &mut |_, value| guard(value));
            }
        });
    }
}

/// Visits the fields that the definition spells out for the object that `expression` gives.
fn each_written_field(expression: &mut Expression, visit: &mut dyn FnMut(&str, &mut Expression)) {
    let parts = match expression {
        Expression::Object(fields) => {
            return fields.iter_mut().for_each(|(name, field)| visit(name, field));
        }
        Expression::Reference(reference) => reference.default.as_mut_slice(),
        Expression::Operation(operation) => match operation.operator {
            Operator::If => &mut operation.arguments[1..],
            _ if operation.name == "merge" => &mut operation.arguments[..],
            _ => return,
        },
        _ => return,
    };
    parts.iter_mut().for_each(|part| each_written_field(part, visit));
}

fn guard(value: &mut Expression) {
    match value {
        Expression::Reference(reference) => {
            reference.is_filter_value = true;
            reference.default.iter_mut().for_each(guard);
        }
        Expression::Operation(operation) => match operation.operator {
            Operator::If => operation.arguments[1..].iter_mut().for_each(guard),
            // Whoever merges objects means to give one.
            _ => operation.is_filter_value = operation.name != "merge",
        },
        _ => {}
    }
}
