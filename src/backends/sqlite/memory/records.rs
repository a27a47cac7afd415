//! The `memories` table: reading records by id or key, and changing them a whole batch at a time.
//!
//! Each function expects to be within a transaction.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Row};

use super::indexes::erase_stale_text;
use super::sections;
use crate::backends::memory::{Change, NOT_FOUND, Record, WrittenKeys, check_size};
use crate::backends::sqlite::failure::{Failure, Outcome};

/// What [`Record::read`] expects first in a row, with `memories` known as `m`.
pub const COLUMNS: &str = "m.id, m.memory_key, m.content, m.metadata";

impl Record {
    pub fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, key: row.get(1)?, content: row.get(2)?, metadata: row.get(3)? })
    }

    /// Without reading the rest of the row. `None` if another program stored something but text.
    pub fn content_of<'a>(row: &'a Row) -> Option<&'a str> {
        row.get_ref(2).ok()?.as_str().ok()
    }
}

pub fn get(connection: &Connection, ids: &[String], keys: &[String]) -> Outcome<Vec<Record>> {
    let mut found = BTreeMap::new();
    for (column, names) in [("id", ids), ("memory_key", keys)] {
        for name in names {
            found.extend(find(connection, column, name)?.map(|record| (record.id.clone(), record)));
        }
    }
    Ok(found.into_values().collect())
}

fn find(connection: &Connection, column: &str, name: &str) -> Outcome<Option<Record>> {
    let sql = format!("SELECT {COLUMNS} FROM memories m WHERE {column} = ?");
    Ok(connection.prepare_cached(&sql)?.query_row([name], Record::read).optional()?)
}

pub fn write<'a>(connection: &Connection, drafts: &'a [Record]) -> Outcome<Vec<Option<Record>>> {
    let mut keys = WrittenKeys::default();
    let insert_unless_stored = |draft @ Record { id, key, content, metadata }: &'a Record| {
        let stored = key.as_ref().map_or(Ok(None), |key| find(connection, "memory_key", key))?;
        keys.admit(draft, stored.as_ref())?;
        if stored.is_some() {
            return Ok(stored);
        }
        let sql = "INSERT INTO memories (id, memory_key, content, metadata) VALUES (?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute((id, key, content, metadata))?;
        sections::place_new(connection, id, metadata.as_deref())?;
        Ok(None)
    };
    drafts.iter().map(insert_unless_stored).collect()
}

pub fn update(connection: &Connection, changes: &[Change]) -> Outcome<Vec<Record>> {
    let apply = |change: &Change| {
        let stored = find(connection, "id", &change.id)?.ok_or(NOT_FOUND)?;
        // An unreadable record must fail the batch now, and not once it is committed.
        stored.to_value().map_err(|_| Failure::Broken(stored.damage()))?;
        let content = change.content.as_ref().unwrap_or(&stored.content);
        let metadata = change.metadata.as_ref().unwrap_or(&stored.metadata);
        check_size([Some(content), metadata.as_ref()])?;
        let sql = "UPDATE memories SET content = ?, metadata = ? WHERE id = ?";
        connection.prepare_cached(sql)?.execute((content, metadata, &change.id))?;
        sections::place_changed(connection, &change.id, metadata.as_deref())?;
        Ok(stored)
    };
    let before = changes.iter().map(apply).collect::<Outcome<_>>()?;
    erase_stale_text(connection).map(|()| before)
}

pub fn delete(connection: &Connection, ids: &[String]) -> Outcome<Vec<String>> {
    let mut deleted = Vec::new();
    for id in ids {
        if connection.prepare_cached("DELETE FROM memories WHERE id = ?")?.execute([id])? > 0 {
            deleted.push(id.clone());
        }
    }
    deleted.sort_unstable();
    erase_stale_text(connection).map(|()| deleted)
}
