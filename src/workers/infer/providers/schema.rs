//! A JSON Schema, rewritten into the subset that a vendor takes.
//!
//! A constraint that is left out is told to the model in the description. The caller's own
//! schema still judges the reply.

use std::collections::HashMap;

use crate::error::Result;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::strict::{allows_null, target};

#[derive(Clone, Copy, PartialEq)]
pub enum Subset {
    Whole,
    /// For structured output and strict tools.
    Anthropic,
    OpenAiStrict,
    Gemini,
    Moonshot,
    Xai,
}

const SHAPE: [&str; 13] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "enum",
    "const",
    "$ref",
    "$defs",
    "definitions",
    "title",
    "description",
];
const BOUNDS: [&str; 4] = ["minimum", "maximum", "minItems", "maxItems"];
const OPENAI_ONLY: [&str; 6] =
    ["pattern", "multipleOf", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"];
const GEMINI_ONLY: [&str; 5] = ["$id", "$anchor", "format", "prefixItems", "propertyOrdering"];
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

impl Subset {
    /// `None` if the subset would rule out what `schema` is for, as closing a map of any keys does.
    pub fn fit(self, schema: &Value) -> Result<Option<Value>> {
        if self == Self::Whole {
            return Ok(Some(schema.clone()));
        }
        schema.check_size()?;
        let root = schema.snapshot()?;
        let is_refused = self == Self::Anthropic && is_recursive(&root);
        Ok(if is_refused { None } else { self.rewrite(&root, &root) })
    }

    /// The schema as it is where it cannot be fitted, so that the vendor says what it lacks.
    pub fn fit_or_keep(self, schema: &Value) -> Result<Value> {
        Ok(self.fit(schema)?.unwrap_or_else(|| schema.clone()))
    }

    fn rewrite(self, schema: &Value, root: &Value) -> Option<Value> {
        let mut keywords = match schema {
            Value::Object(keywords) => Object::clone(keywords),
            Value::Array(list) => return list.iter().map(|it| self.rewrite(it, root)).collect(),
            _ => return Some(schema.clone()),
        };
        self.adjust(&mut keywords, root)?;
        let rewritten = |(key, value): &(Text, Value)| {
            let value = match (key.as_str(), value) {
                (
                    "properties" | "patternProperties" | "$defs" | "definitions",
                    Value::Object(named),
                ) => {
                    let entry =
                        |(name, it): &(Text, Value)| Some((name.clone(), self.rewrite(it, root)?));
                    Object::from_distinct(named.iter().map(entry).collect::<Option<_>>()?).into()
                }
                (
                    "items" | "prefixItems" | "additionalProperties" | "anyOf" | "oneOf" | "allOf",
                    _,
                ) => self.rewrite(value, root)?,
                _ => value.clone(),
            };
            Some((key.clone(), value))
        };
        Some(Object::from_distinct(keywords.iter().map(rewritten).collect::<Option<_>>()?).into())
    }

    /// Changes one schema, leaving those inside it to the caller.
    fn adjust(self, keywords: &mut Object, root: &Value) -> Option<()> {
        keywords.remove("$schema");
        match self {
            Self::Whole => {}
            Self::Xai if keywords.get("additionalProperties") == Some(&false.into()) => {
                keywords.remove("additionalProperties");
            }
            Self::Xai => {}
            Self::Moonshot => {
                rename_tuple(keywords);
                push_type_into_branches(keywords);
            }
            Self::Gemini => {
                rename_tuple(keywords);
                if let Some(constant) = keywords.remove("const") {
                    keywords.insert("enum", array![constant]);
                }
                simplify_branches(keywords)?;
                describe_unless(keywords, |key, _| {
                    BOUNDS.contains(&key) || GEMINI_ONLY.contains(&key)
                });
            }
            Self::Anthropic => {
                close(keywords)?;
                describe_unless(keywords, is_known_format);
            }
            Self::OpenAiStrict => {
                close(keywords)?;
                require_all(keywords, root);
                describe_unless(keywords, |key, value| {
                    BOUNDS.contains(&key)
                        || OPENAI_ONLY.contains(&key)
                        || is_known_format(key, value)
                });
            }
        }
        Some(())
    }
}

fn is_known_format(key: &str, value: &Value) -> bool {
    key == "format" && value.as_text().is_some_and(|format| FORMATS.contains(&format.as_str()))
}

/// Moves into the description each keyword that is neither of the shape nor `is_taken`.
fn describe_unless(keywords: &mut Object, is_taken: impl Fn(&str, &Value) -> bool) {
    let is_kept =
        |(key, value): &(Text, Value)| SHAPE.contains(&key.as_str()) || is_taken(key, value);
    let (kept, moved): (Vec<_>, Vec<_>) = keywords.iter().cloned().partition(is_kept);
    if moved.is_empty() {
        return;
    }
    *keywords = Object::from_distinct(kept);
    let rules = json::stringify(&Object::from_distinct(moved).into()).ok().flatten();
    let written = keywords.get("description").and_then(Value::as_text);
    let lines: Vec<_> = [&written, &rules].into_iter().flatten().map(Text::as_str).collect();
    keywords.insert("description", lines.join("\n"));
}

/// Leaves `anyOf` as the only way to combine schemas.
fn simplify_branches(keywords: &mut Object) -> Option<()> {
    for key in ["oneOf", "allOf"] {
        let Some(branches) = keywords.remove(key) else { continue };
        let is_choice = key == "oneOf" || branches.items().ok()??.len() == 1;
        (is_choice && !keywords.contains_key("anyOf")).then_some(())?;
        keywords.insert("anyOf", branches);
    }
    Some(())
}

/// Forbids further properties, as a grammar must. That fails where they are what is wanted.
fn close(keywords: &mut Object) -> Option<()> {
    simplify_branches(keywords)?;
    let has = |key| keywords.contains_key(key);
    let is_typed = ["type", "anyOf", "enum", "const", "$ref"].into_iter().any(has);
    let is_tuple = has("prefixItems") || keywords.get("items").is_some_and(Value::is_array);
    // Rewriting moves what lies under a property, so only a definition can still be found.
    let pointer = keywords.get("$ref").and_then(Value::as_text);
    let is_findable = pointer.is_none_or(|it| {
        it == "#" || it.starts_with("#/$defs/") || it.starts_with("#/definitions/")
    });
    (is_typed && !is_tuple && is_findable).then_some(())?;
    let is_object = match keywords.get("type") {
        Some(Value::Array(kinds)) => kinds.contains(&"object".into()),
        kind => kind == Some(&"object".into()),
    };
    if !is_object {
        return Some(());
    }
    let named = Value::from(keywords.get("properties")).entries().ok()?.unwrap_or_default();
    let required = Value::from(keywords.get("required")).items().ok()?.unwrap_or_default();
    let is_named = |key: &Value| key.as_text().is_some_and(|key| named.contains_key(&key));
    let wants_others =
        keywords.get("additionalProperties").map_or(named.is_empty(), Value::is_truthy)
            || ["patternProperties", "anyOf", "$ref"].into_iter().any(has)
            || !required.iter().all(is_named);
    (!wants_others).then(|| keywords.insert("additionalProperties", false))
}

/// An optional property becomes one that may be `null`, which [`crate::workers::infer::strict`] undoes.
fn require_all(keywords: &mut Object, root: &Value) {
    let Some(Value::Object(named)) = keywords.get("properties").cloned() else { return };
    let required = Value::from(keywords.get("required")).items().ok().flatten().unwrap_or_default();
    let mut names: Object =
        required.iter().flat_map(Value::as_text).map(|name| (name, true)).collect();
    let nullable = |(name, schema): &(Text, Value)| {
        let stays = names.contains_key(name) || allows_null(schema, root);
        names.insert(name, true);
        let or_null = || object! { "anyOf" => array![schema, object! { "type" => "null" }] };
        (name.clone(), if stays { schema.clone() } else { or_null() })
    };
    keywords.insert("properties", Object::from_distinct(named.iter().map(nullable).collect()));
    keywords.insert("required", Value::from_iter(names.keys()));
}

fn rename_tuple(keywords: &mut Object) {
    if keywords.get("items").is_some_and(Value::is_array) {
        let items = keywords.remove("items");
        keywords.insert("prefixItems", items);
    }
}

fn push_type_into_branches(keywords: &mut Object) {
    let Some(Value::Array(branches)) = keywords.get("anyOf").cloned() else { return };
    let Some(kind) = keywords.remove("type") else { return };
    let typed = |branch| object! { "type" => &kind }.spread(branch).unwrap_or_default();
    keywords.insert("anyOf", branches.iter().map(typed).collect::<Value>());
}

/// Whether following references can lead back to where it began.
fn is_recursive(root: &Value) -> bool {
    // Whether all that a pointer leads to has been searched. Until then it is on the current path.
    let mut is_done = HashMap::<Text, bool>::new();
    let mut steps = vec![(Text::from("#"), false)];
    while let Some((pointer, is_leaving)) = steps.pop() {
        match is_done.get(&pointer) {
            _ if is_leaving => drop(is_done.insert(pointer, true)),
            Some(true) => {}
            Some(false) => return true,
            None => {
                is_done.insert(pointer.clone(), false);
                steps.push((pointer.clone(), true));
                add_references(&target(&pointer, root).unwrap_or_default(), &mut steps);
            }
        }
    }
    false
}

fn add_references(value: &Value, steps: &mut Vec<(Text, bool)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_references(item, steps)),
        Value::Object(keywords) => {
            steps.extend(keywords.get("$ref").and_then(Value::as_text).map(|it| (it, false)));
            keywords.values().for_each(|value| add_references(value, steps));
        }
        _ => {}
    }
}
