//! Putting each document in the [`Section`] that its record's metadata names.
//!
//! Each section has its own caches, and is indexed and embedded only once it is searched.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension};

use crate::backends::sqlite::failure::Outcome;
use crate::value::json;
use crate::workers::memory::sections::Section;

/// Whether any record is not an ordinary one.
pub fn are_in_use(connection: &Connection) -> Outcome<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM ditto_documents WHERE section > 0)";
    Ok(connection.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// For a record that this transaction has inserted, and that no cache has seen.
pub fn place_new(connection: &Connection, id: &str, metadata: Option<&str>) -> Outcome<()> {
    let section = named_in(metadata);
    if section != Section::Ordinary {
        let sql = "UPDATE ditto_documents SET section = ? WHERE id = ?";
        connection.prepare_cached(sql)?.execute((section as i64, id))?;
    }
    Ok(())
}

pub fn place_changed(connection: &Connection, id: &str, metadata: Option<&str>) -> Outcome<()> {
    let section = named_in(metadata);
    let sql = "SELECT document FROM ditto_documents WHERE id = ? AND section != ?";
    let misplaced = connection.prepare_cached(sql)?.query_row((id, section as i64), |it| it.get(0));
    misplaced.optional()?.map_or(Ok(()), |document| move_to(connection, document, section))
}

/// The document gets a new number, since a cache only ever reads past its last.
pub fn move_to(connection: &Connection, document: i64, section: Section) -> Outcome<()> {
    let sql = "DELETE FROM ditto_documents WHERE document = ? RETURNING id";
    let id: Sql = connection.prepare_cached(sql)?.query_row([document], |row| row.get(0))?;
    let sql = "INSERT INTO ditto_documents (id, section) VALUES (?, ?)";
    connection.prepare_cached(sql)?.execute((id, section as i64))?;
    Ok(())
}

fn named_in(metadata: Option<&str>) -> Section {
    let metadata = metadata.filter(|text| text.contains("\"ditto.")).and_then(json::parse_stored);
    Section::of(&metadata.unwrap_or_default())
}
