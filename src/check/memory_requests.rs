//! The fields of a definition's MEMORY requests that the built-in store would refuse.

use super::MAX_PROBLEMS;
use crate::agent::diagnostic::{Code, Pointer};
use crate::error::{Error, Result};
use crate::text::spelling::did_you_mean;
use crate::value::Value;
use crate::workers::memory::{Fields, Operation};

/// A host's store may define more fields, so unless the store `is_built_in`, only a name that looks
/// like a slip is reported.
pub fn unknown_fields(source: &Value, is_built_in: bool) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    let mut look_at = |object: &Value, at: &Pointer, fields: Fields| {
        for name in fields.others(object)? {
            let is_suspect = is_built_in || did_you_mean(&name, fields.0).is_some();
            if is_suspect && errors.len() < MAX_PROBLEMS {
                let at = at.child(&name);
                let detail = object! { "path" => at.to_string(), "hint" => fields.hint(&name) };
                let error = at.error(Code::UnknownField, format!("unknown field {name}"));
                errors.push(error.with_detail(detail));
            }
        }
        Ok::<_, Error>(())
    };
    for (name, graph) in source.get("graphs")?.entries()?.unwrap_or_default().iter() {
        for (index, node) in graph.get("nodes")?.items()?.unwrap_or_default().iter().enumerate() {
            let [node_type, input] = node.fields(["type", "input"])?;
            let operation = node_type.as_text().and_then(|it| Operation::of_node(&it));
            let Some(operation) = operation else { continue };
            let at = Pointer::to(&["graphs", name, "nodes", &index.to_string(), "input"]);
            for (request, at) in written_objects(input, at)? {
                look_at(&request, &at, operation.fields())?;
                let Some((list, fields)) = operation.list() else { continue };
                for (entry, at) in written_objects(request.get(list)?, at.child(list))? {
                    look_at(&entry, &at, fields)?;
                }
            }
        }
    }
    Ok(errors)
}

/// The objects that an expression spells out as its value, or as the elements of that.
fn written_objects(expression: Value, at: Pointer) -> Result<Vec<(Value, Pointer)>> {
    let (mut found, mut pending) = (Vec::new(), vec![(expression, at)]);
    while let Some((value, at)) = pending.pop() {
        let [operator, arguments, map] = value.fields(["$op", "args", "$map"])?;
        if let Some(items) = value.items()? {
            let placed =
                |(index, item): (usize, &Value)| (item.clone(), at.child(index.to_string()));
            pending.extend(items.iter().enumerate().map(placed));
        } else if matches!(operator.as_text().as_deref(), Some("if" | "merge" | "concat")) {
            pending.push((arguments, at.child("args")));
        } else if map.is_defined() {
            pending.push((map.get("value")?, at.child("$map").child("value")));
        } else if value.entries()?.is_some_and(|it| !it.keys().any(|key| key.starts_with('$'))) {
            found.push((value, at));
        }
    }
    Ok(found)
}
