//! The table of pieces. Each is stored once, and for as long as anything refers to it.

use std::collections::hash_map::Entry;

use rusqlite::{Connection, OptionalExtension};

use super::pieces::{Pieces, hash_of, references};
use super::{corrupt, invalid};
use crate::backends::sqlite::failure::Outcome;
use crate::checkpoint::Json;
use crate::error::{Error, Result};
use crate::value::{Value, json};

/// A value on its way to the database's thread: JSON text, or nothing for `undefined`.
#[derive(Default)]
pub struct Written(Option<String>);

impl Written {
    /// Fails on what JSON cannot hold, as a checkpoint would.
    pub fn of(value: &Value) -> Result<Self> {
        value.defined().map_or(Ok(Self(None)), |it| Self::of_json(&Json::capture(it)?.value))
    }

    /// [`Written::of`] for the argument `name`.
    pub fn of_argument(name: &str, value: &Value) -> Result<Self> {
        Self::of(value).map_err(|error| match error {
            Error::Raised(it) if it.class == "Error" => {
                invalid(format!("{name} must be JSON")).into()
            }
            error => error,
        })
    }

    /// For a value that is known to be JSON.
    pub fn of_json(value: &Value) -> Result<Self> {
        Ok(Self(json::stringify(value)?.map(|text| text.to_utf8().into_owned())))
    }

    /// Stores the pieces that are new, and gives what the column is to hold.
    pub fn keep(&self, connection: &Connection) -> Outcome<Option<Vec<u8>>> {
        let Some(json) = &self.0 else { return Ok(None) };
        let mut pieces = Pieces::default();
        let text = pieces.cut(json.as_bytes());
        retain(connection, &text, &pieces)?;
        Ok(Some(text))
    }
}

/// Counts the references in `text`. A piece that is not stored yet is taken from `new`.
pub fn retain(connection: &Connection, text: &[u8], new: &Pieces) -> Outcome<()> {
    let mut count =
        connection.prepare_cached("UPDATE run_pieces SET uses = uses + 1 WHERE hash = ?")?;
    let mut insert = connection.prepare_cached("INSERT INTO run_pieces VALUES (?, 1, ?)")?;
    let mut uncounted: Vec<_> = references(text).collect();
    while let Some(hash) = uncounted.pop() {
        if count.execute([hash])? == 0 {
            let body = new.0.get(&hash).ok_or_else(corrupt)?;
            insert.execute((hash, body))?;
            uncounted.extend(references(body));
        }
    }
    Ok(())
}

/// Undoes [`retain`]. It passes over missing pieces, so that a damaged run can be pruned.
pub fn release(connection: &Connection, text: &[u8]) -> Outcome<()> {
    let mut uncount = connection
        .prepare_cached("UPDATE run_pieces SET uses = uses - 1 WHERE hash = ? AND uses > 1")?;
    let mut delete =
        connection.prepare_cached("DELETE FROM run_pieces WHERE hash = ? RETURNING body")?;
    let mut counted: Vec<_> = references(text).collect();
    while let Some(hash) = counted.pop() {
        if uncount.execute([hash])? == 0 {
            let body: Option<Vec<u8>> = delete.query_row([hash], |row| row.get(0)).optional()?;
            counted.extend(references(&body.unwrap_or_default()));
        }
    }
    Ok(())
}

/// Adds to `pieces` all that `text` needs, and checks each against its hash.
pub fn gather(connection: &Connection, text: &[u8], pieces: &mut Pieces) -> Outcome<()> {
    let mut select = connection.prepare_cached("SELECT body FROM run_pieces WHERE hash = ?")?;
    let mut needed: Vec<_> = references(text).collect();
    while let Some(hash) = needed.pop() {
        if let Entry::Vacant(place) = pieces.0.entry(hash) {
            let body: Option<Vec<u8>> = select.query_row([hash], |row| row.get(0)).optional()?;
            let body = body.filter(|body| hash_of(body) == hash).ok_or_else(corrupt)?;
            needed.extend(references(place.insert(body)));
        }
    }
    Ok(())
}
