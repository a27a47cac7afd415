//! The `memories` table: reading records by id or key, and changing them a whole batch at a time.
//!
//! Each function expects to be within a transaction.

use std::collections::{BTreeMap, HashSet};

use rusqlite::{Connection, OptionalExtension, Row};

use super::indexes::erase_stale_text;
use super::{invalid, refusal, sections};
use crate::backends::sqlite::failure::{Failure, Outcome};
use crate::value::{Text, Value, json};

/// What [`Record::read`] expects first in a row, with `memories` known as `m`.
pub const COLUMNS: &str = "m.id, m.memory_key, m.content, m.metadata";

pub const TOO_LARGE: &str =
    "Memory is too large: it exceeds 1000 levels, 10000000 values or 128 Mi characters";

/// Content and metadata are JSON text.
pub struct Record {
    pub id: String,
    pub key: Option<String>,
    pub content: String,
    pub metadata: Option<String>,
}

/// A column that is `None` is kept.
pub struct Change {
    pub id: String,
    pub content: Option<String>,
    pub metadata: Option<Option<String>>,
}

impl Record {
    pub fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, key: row.get(1)?, content: row.get(2)?, metadata: row.get(3)? })
    }

    /// Without reading the rest of the row. `None` if another program stored something but text.
    pub fn content_of<'a>(row: &'a Row) -> Option<&'a str> {
        row.get_ref(2).ok()?.as_str().ok()
    }

    /// The `MemoryItem`.
    pub fn to_value(&self) -> Outcome<Value> {
        let parse = |text| {
            json::parse_stored(text)
                .ok_or_else(|| Failure::Broken(format!("record {} is not JSON", self.id)))
        };
        Ok(object! {
            "id" => Text::from_utf8(&self.id),
            "content" => parse(&self.content)?,
            "key" =>? self.key.as_deref().map(Text::from_utf8),
            "metadata" =>? self.metadata.as_deref().map(parse).transpose()?,
        })
    }
}

/// By ascending id.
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

/// For each draft, the record that was already stored under its key; `None` if it was inserted.
pub fn write(connection: &Connection, drafts: &[Record]) -> Outcome<Vec<Option<Record>>> {
    let mut keys = HashSet::new();
    let insert_unless_stored = |Record { id, key, content, metadata }: &Record| {
        if let Some(key) = key {
            let is_repeated = !keys.insert(key.clone());
            if let Some(stored) = find(connection, "memory_key", key)? {
                return if stored.content != *content || stored.metadata != *metadata {
                    Err(invalid("Memory key conflicts with existing content"))
                } else if is_repeated {
                    Err(invalid("Duplicate memory key in one write"))
                } else {
                    Ok(Some(stored))
                };
            }
        }
        check_size([Some(content), metadata.as_ref()])?;
        let sql = "INSERT INTO memories (id, memory_key, content, metadata) VALUES (?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute((id, key, content, metadata))?;
        sections::place_new(connection, id, metadata.as_deref())?;
        Ok(None)
    };
    drafts.iter().map(insert_unless_stored).collect()
}

/// The records as they were before.
pub fn update(connection: &Connection, changes: &[Change]) -> Outcome<Vec<Record>> {
    let apply = |change: &Change| {
        let stored = find(connection, "id", &change.id)?
            .ok_or_else(|| refusal("NOT_FOUND", "Update target does not exist"))?;
        // An unreadable record must fail the batch now, and not once it is committed.
        stored.to_value()?;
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

/// The ids that existed, in ascending order.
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

/// The host writes JSON of any size, and what is stored must be readable.
fn check_size(texts: [Option<&String>; 2]) -> Outcome<()> {
    let is_readable = texts.into_iter().flatten().all(|text| json::parse(text).is_ok());
    if is_readable { Ok(()) } else { Err(invalid(TOO_LARGE)) }
}
