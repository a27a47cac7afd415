//! The answer to a query, as it travels to the host's thread.
//!
//! It holds each piece once, and a value is put together only when it is asked for.

use rusqlite::types::Value as Cell;
use rusqlite::{Connection, Params};

use super::pieces::Pieces;
use super::{corrupt, values};
use crate::backends::sqlite::failure::Outcome;
use crate::error::Result;
use crate::value::{Object, Text, Value, json};

pub struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
    pieces: Pieces,
}

impl Rows {
    pub fn read(connection: &Connection, sql: &str, parameters: impl Params) -> Outcome<Self> {
        let mut statement = connection.prepare_cached(sql)?;
        let columns: Vec<_> = statement.column_names().into_iter().map(String::from).collect();
        let cells = |row: &rusqlite::Row| (0..columns.len()).map(|at| row.get(at)).collect();
        let rows: Vec<Vec<_>> =
            statement.query_map(parameters, cells)?.collect::<Result<_, _>>()?;
        let mut pieces = Pieces::default();
        for cell in rows.iter().flatten() {
            if let Cell::Blob(text) = cell {
                values::gather(connection, text, &mut pieces)?;
            }
        }
        Ok(Self { columns, rows, pieces })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// `undefined` for NULL, and for a row that is not there.
    pub fn get(&self, row: usize, column: &str) -> Result<Value> {
        let at = self.columns.iter().position(|name| name == column);
        Ok(match self.rows.get(row).zip(at).map(|(cells, at)| &cells[at]) {
            None | Some(Cell::Null) => Value::Undefined,
            Some(Cell::Integer(number)) => (*number).into(),
            Some(Cell::Real(number)) => (*number).into(),
            Some(Cell::Text(text)) => Text::from_utf8(text).into(),
            Some(Cell::Blob(text)) => {
                let joined = self.pieces.join(text).and_then(|it| String::from_utf8(it).ok());
                joined.and_then(|it| json::parse_stored(&it)).ok_or_else(corrupt)?
            }
        })
    }

    /// The row as an object, keyed by the names of the columns.
    pub fn object(&self, row: usize) -> Result<Object> {
        let mut object = Object::default();
        for column in &self.columns {
            object.insert_defined(column.as_str(), self.get(row, column)?);
        }
        Ok(object)
    }

    pub fn to_array(&self) -> Result<Value> {
        (0..self.len()).map(|row| self.object(row)).collect()
    }
}
