//! What makes the input of each Node valid. Each check returns what its answer is later held to,
//! so a store that changes the request it was handed changes nothing.

use indexmap::IndexSet;

use super::{failure, refused_filter_value};
use crate::error::{Error, Result};
use crate::value::{Row, Text, Value};

const MAX_LIMIT: u64 = 10_000;

/// A copy of a factory's `defaults`.
pub fn checked_defaults(defaults: &Value) -> Result<Value> {
    let defaults = defaults.entries()?.unwrap_or_default();
    for (name, value) in defaults.iter() {
        limit(value, name)?;
    }
    Ok(Value::Object(defaults))
}

/// The distinct ids and keys.
pub fn get(input: &Value) -> Result<(IndexSet<Text>, IndexSet<Text>)> {
    let [ids, keys] = input.fields(["ids", "keys"])?;
    require(ids.is_defined() || keys.is_defined(), "GET requires ids or keys")?;
    let ids = optional(&ids, "ids", distinct_strings)?.unwrap_or_default();
    Ok((ids, optional(&keys, "keys", distinct_strings)?.unwrap_or_default()))
}

/// The limit, if the request has one.
pub fn query(input: &Value) -> Result<Option<usize>> {
    let [filter, requested, cursor, order] =
        input.fields(["filter", "limit", "cursor", "orderBy"])?;
    optional(&filter, "filter", check_filter)?;
    let requested = optional(&requested, "limit", limit)?;
    optional(&cursor, "cursor", string)?;
    optional(&order, "orderBy", order_by)?;
    Ok(requested)
}

fn check_filter(filter: &Value, name: &str) -> Result<()> {
    object(filter, name)?;
    refused_filter_value(filter).map_or(Ok(()), |message| Err(invalid(message)))
}

fn order_by(order: &Value, name: &str) -> Result<()> {
    for (entry, [field, direction], []) in rows(order, name, ["field", "direction"], [])? {
        object(&entry, name)?;
        string(&field, "orderBy.field")?;
        let is_known = matches!(direction.as_text().as_deref(), Some("asc" | "desc"));
        require(is_known || direction.is_undefined(), "Invalid order direction")?;
    }
    Ok(())
}

/// The limit, if the request has one.
pub fn search(input: &Value) -> Result<Option<usize>> {
    let [filter, requested, strategy, options] =
        input.fields(["filter", "limit", "strategy", "options"])?;
    optional(&filter, "filter", check_filter)?;
    let requested = optional(&requested, "limit", limit)?;
    require(input.has_own("query")?, "query is required")?;
    optional(&strategy, "strategy", string)?;
    optional(&options, "options", object)?;
    Ok(requested)
}

/// The number of drafts.
pub fn write(input: &Value) -> Result<usize> {
    let drafts = rows(&input.get("memories")?, "memories", ["key", "metadata"], ["content"])?;
    for (draft, [key, metadata], [has_content]) in &drafts {
        object(draft, "memory")?;
        require(*has_content, "content is required")?;
        optional(key, "key", string)?;
        optional(metadata, "metadata", object)?;
    }
    Ok(drafts.len())
}

/// The ids to update.
pub fn update(input: &Value) -> Result<IndexSet<Text>> {
    let entries =
        rows(&input.get("memories")?, "memories", ["id", "metadata"], ["content", "key"])?;
    let mut ids = IndexSet::with_capacity(entries.len());
    for (entry, [id, metadata], [has_content, has_key]) in entries {
        object(&entry, "memory")?;
        require(ids.insert(string(&id, "id")?), "Duplicate update id")?;
        require(has_content || metadata.is_defined(), "UPDATE requires content or metadata")?;
        require(!has_key, "UPDATE cannot change key")?;
        optional(&metadata, "metadata", object)?;
    }
    Ok(ids)
}

/// The distinct ids to delete.
pub fn delete(input: &Value) -> Result<IndexSet<Text>> {
    distinct_strings(&input.get("ids")?, "ids")
}

pub fn limit(value: &Value, name: &str) -> Result<usize> {
    let limit = value.as_positive().filter(|&limit| limit <= MAX_LIMIT).map(|limit| limit as usize);
    limit.ok_or_else(|| invalid(format!("{name} must be an integer in 1..{MAX_LIMIT}")))
}

pub fn object(value: &Value, name: &str) -> Result<()> {
    if value.is_object() { Ok(()) } else { Err(invalid(format!("{name} must be an object"))) }
}

fn string(value: &Value, name: &str) -> Result<Text> {
    let text = value.as_nonempty();
    text.ok_or_else(|| invalid(format!("{name} must be a nonempty string")))
}

fn optional<T>(
    value: &Value,
    name: &str,
    check: fn(&Value, &str) -> Result<T>,
) -> Result<Option<T>> {
    value.defined().map(|value| check(value, name)).transpose()
}

fn distinct_strings(list: &Value, name: &str) -> Result<IndexSet<Text>> {
    elements(list.items(), name)?.iter().map(|item| string(item, name)).collect()
}

fn rows<const N: usize, const M: usize>(
    list: &Value,
    name: &str,
    keys: [&'static str; N],
    own_keys: [&'static str; M],
) -> Result<Vec<Row<N, M>>> {
    elements(list.rows(keys, own_keys), name)
}

fn elements<T>(read: Result<Option<T>>, name: &str) -> Result<T> {
    match read {
        Err(error) if error == Value::too_large() => Err(invalid(format!("{name} is too long"))),
        read => read?.ok_or_else(|| invalid(format!("{name} must be an array"))),
    }
}

fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid(message)) }
}

fn invalid(message: impl Into<Text>) -> Error {
    failure("INVALID_INPUT", message)
}
