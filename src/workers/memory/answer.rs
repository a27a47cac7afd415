//! What makes a store's answer valid. Every breach is reported alike, and none is repaired.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::failure;
use crate::error::{Error, Result};
use crate::value::{Text, Value};

pub struct Record {
    /// The store's own object.
    pub item: Value,
    pub id: Text,
    pub key: Option<Text>,
}

/// An array of records with distinct ids.
pub fn records(list: &Value) -> Result<Vec<Record>> {
    let rows = list.rows(["id", "key", "metadata"], ["content"])?.ok_or_else(invalid)?;
    let mut ids = HashSet::with_capacity(rows.len());
    let mut records = Vec::with_capacity(rows.len());
    for (item, [id, key, metadata], [has_content]) in rows {
        let id = string(&id)?;
        require(item.is_object() && has_content && is_metadata(&metadata))?;
        require(ids.insert(id.clone()))?;
        records.push(Record { item, id, key: key.defined().map(string).transpose()? });
    }
    Ok(records)
}

pub fn page(page: &Value, limit: usize) -> Result<()> {
    let [items, cursor] = page.fields(["items", "nextCursor"])?;
    cursor.defined().map(string).transpose()?;
    require(page.is_object() && records(&items)?.len() <= limit)
}

pub fn hits(list: &Value, limit: usize) -> Result<()> {
    let hits = list.rows(["memory", "score", "metadata"], [])?.ok_or_else(invalid)?;
    require(hits.len() <= limit)?;
    let mut memories = Vec::with_capacity(hits.len());
    for (hit, [memory, score, metadata], []) in hits {
        let is_scored = score.is_undefined() || score.as_finite().is_some();
        require(hit.is_object() && is_scored && is_metadata(&metadata))?;
        memories.push(memory);
    }
    records(&memories.into()).map(drop)
}

pub fn written(list: &Value, drafts: usize) -> Result<()> {
    require(records(list)?.len() == drafts)
}

pub fn updated(list: &Value, ids: &IndexSet<Text>) -> Result<()> {
    let records = records(list)?;
    require(records.len() == ids.len() && records.iter().all(|record| ids.contains(&record.id)))
}

pub fn deletion(deletion: &Value, ids: &IndexSet<Text>) -> Result<()> {
    require(deletion.is_object())?;
    let mut unlisted: HashSet<_> = ids.iter().collect();
    let deleted = deletion.get("deleted")?.items()?.ok_or_else(invalid)?;
    deleted.iter().try_for_each(|id| require(unlisted.remove(&string(id)?)))
}

fn is_metadata(value: &Value) -> bool {
    value.is_undefined() || value.is_object()
}

fn string(value: &Value) -> Result<Text> {
    value.as_nonempty().ok_or_else(invalid)
}

pub fn require(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid()) }
}

fn invalid() -> Error {
    failure("INVALID_BACKEND_OUTPUT", "MEMORY backend returned an invalid result")
}
