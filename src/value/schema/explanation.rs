//! A schema rewritten so that the place of a violation is quick to find.
//!
//! For a failed `anyOf` or `oneOf`, the library gathers the errors of every branch, and of the
//! branches within those. Under a recursive schema that doubles with each level of the value. It
//! gathers nothing for a condition, so here each of those keywords is moved into one.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError};
use serde_json::{Map, Value, json};

const CHOICES: [&str; 2] = ["anyOf", "oneOf"];
/// Their values are data.
const LITERALS: [&str; 4] = ["const", "enum", "default", "examples"];
/// Their keys are names, and no keywords.
const TABLES: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// Holds the rule that a moved keyword stands for.
const RULE: &str = "x-ditto-rule";

pub fn rewritten(schema: &Value, draft: Draft) -> Value {
    let has_conditions = !matches!(draft, Draft::Draft4 | Draft::Draft6);
    let mut copy = schema.clone();
    Rewriter { original: schema, has_conditions }.rewrite(&mut copy);
    copy
}

/// The rule that was broken, if it is that of a moved keyword.
pub fn moved_rule<'a>(problem: &'a ValidationError) -> Option<&'a str> {
    match problem.kind() {
        ValidationErrorKind::Not { schema } => schema.get(RULE)?.as_str(),
        _ => None,
    }
}

struct Rewriter<'a> {
    original: &'a Value,
    /// `if` tells `unevaluatedProperties` what the branches have matched. Old drafts have neither.
    has_conditions: bool,
}

impl Rewriter<'_> {
    fn rewrite(&self, schema: &mut Value) {
        if let Value::Array(schemas) = schema {
            schemas.iter_mut().for_each(|schema| self.rewrite(schema));
        }
        let Value::Object(keywords) = schema else { return };
        for (keyword, value) in keywords.iter_mut() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(target)) => *target = self.moved_target(target),
                (keyword, _) if LITERALS.contains(&keyword) => {}
                (keyword, Value::Object(table)) if TABLES.contains(&keyword) => {
                    table.values_mut().for_each(|schema| self.rewrite(schema));
                }
                (_, value) => self.rewrite(value),
            }
        }
        let choices: Map<_, _> =
            CHOICES.iter().filter_map(|keyword| keywords.remove_entry(*keyword)).collect();
        if !choices.is_empty()
            && let Value::Array(all) = keywords.entry("allOf").or_insert(json!([]))
        {
            all.push(self.condition(choices));
        }
    }

    fn condition(&self, choices: Map<String, Value>) -> Value {
        let rule = match choices.contains_key("oneOf") {
            true => {
                "value is not valid under exactly one of the schemas listed in the 'oneOf' keyword"
            }
            false => "value is not valid under any of the schemas listed in the 'anyOf' keyword",
        };
        match self.has_conditions {
            true => json!({ "if": choices, "else": { "not": { RULE: rule } } }),
            false => json!({ "not": { "not": choices, RULE: rule } }),
        }
    }

    /// Where a pointer such as `#/properties/a/anyOf/0` leads once the keywords have moved.
    fn moved_target(&self, target: &str) -> String {
        let Some(pointer) = target.strip_prefix("#/") else { return target.to_owned() };
        let (mut moved, mut holder) = ("#".to_owned(), self.original);
        for segment in pointer.split('/') {
            let member = holder.pointer(&format!("/{segment}")).unwrap_or(&Value::Null);
            if CHOICES.contains(&segment) && member.is_array() {
                let place = holder["allOf"].as_array().map_or(0, Vec::len);
                let inside = if self.has_conditions { "if" } else { "not/not" };
                moved += &format!("/allOf/{place}/{inside}");
            }
            moved += &format!("/{segment}");
            holder = member;
        }
        moved
    }
}
