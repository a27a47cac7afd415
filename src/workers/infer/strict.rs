//! OpenAI's strict mode has no optional properties, so the model is told to write `null` for one
//! that it leaves out. This takes those out again before the caller's own schema is applied.

use std::collections::HashSet;
use std::rc::Rc;

use crate::error::Result;
use crate::value::{Object, Text, Value};

/// `value` without the properties that are `null` where `schema` does not allow that.
pub fn without_omitted(value: &Value, schema: &Value) -> Result<Value> {
    let root = schema.snapshot()?;
    Ok(cleaned(&value.snapshot()?, vec![root.clone()], &root))
}

fn cleaned(value: &Value, schemas: Vec<Value>, root: &Value) -> Value {
    let schemas = alternatives(schemas, root);
    let under = |path: &[Text]| -> Vec<Value> {
        let found = schemas.iter().flat_map(|schema| schema.own_path(path));
        found.filter(Value::is_object).collect()
    };
    match value {
        Value::Array(items) => {
            let schemas = under(&["items".into()]);
            items.iter().map(|item| cleaned(item, schemas.clone(), root)).collect()
        }
        Value::Object(object) => {
            let kept = |(key, field): &(Text, Value)| {
                let schemas = under(&["properties".into(), key.clone()]);
                let allows = |schema| allows_null(schema, root);
                let is_omitted =
                    field.is_nullish() && !schemas.is_empty() && !schemas.iter().any(allows);
                (!is_omitted).then(|| (key.clone(), cleaned(field, schemas.clone(), root)))
            };
            Object::from_distinct(object.iter().filter_map(kept).collect()).into()
        }
        _ => value.clone(),
    }
}

/// Whether `schema`, a part of the snapshot `root`, has `null` among its values.
pub fn allows_null(schema: &Value, root: &Value) -> bool {
    alternatives(vec![schema.clone()], root).iter().any(|schema| {
        let keys = ["const", "enum", "type", "$ref", "anyOf", "oneOf", "allOf"];
        let [constant, choices, kind, others @ ..] = schema.fields(keys).unwrap_or_default();
        match (constant, choices, kind) {
            (constant, ..) if constant.is_defined() => constant.is_nullish(),
            (_, Value::Array(choices), _) => choices.contains(&Value::Null),
            (.., Value::Array(kinds)) => kinds.contains(&"null".into()),
            (.., Value::String(kind)) => kind == "null",
            _ => others.iter().all(Value::is_undefined),
        }
    })
}

/// `open`, and all that their references and branches lead to.
fn alternatives(mut open: Vec<Value>, root: &Value) -> Vec<Value> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(schema) = open.pop() {
        let Value::Object(keywords) = &schema else { continue };
        if !seen.insert(Rc::as_ptr(keywords)) {
            continue;
        }
        for key in ["anyOf", "oneOf", "allOf"] {
            if let Some(Value::Array(branches)) = keywords.get(key) {
                open.extend(branches.iter().cloned());
            }
        }
        open.extend(keywords.get("$ref").and_then(|pointer| target(&pointer.as_text()?, root)));
        found.push(schema);
    }
    found
}

/// What a local `$ref` points at.
pub fn target(pointer: &str, root: &Value) -> Option<Value> {
    let key = |token: &str| token.replace("~1", "/").replace("~0", "~").into();
    let path: Vec<Text> = pointer.strip_prefix('#')?.split('/').skip(1).map(key).collect();
    root.own_path(&path).ok()
}
