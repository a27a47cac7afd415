//! Copying the text of one request for a database. The total is limited, since a host
//! can repeat one long string a million times at no cost to itself.

use super::invalid;
use super::record::{Record, TOO_LARGE};
use crate::error::{Error, Result};
use crate::value::{Text, Value, id, json};

const MAX_BYTES: usize = 512 << 20;

#[derive(Default)]
pub struct RequestText {
    bytes: usize,
}

impl RequestText {
    pub fn names(&mut self, list: &Value) -> Result<Vec<String>> {
        let list = list.present().unwrap_or(&array![]).items()?;
        let list = list.ok_or_else(|| invalid("ids and keys must be arrays"))?;
        list.iter().map(|name| self.name(name)).collect()
    }

    pub fn name(&mut self, value: &Value) -> Result<String> {
        self.take(value.as_text().ok_or_else(|| invalid("An id or key must be a string"))?)
    }

    /// A draft, under a new id.
    pub fn new_record(&mut self, [key, content, metadata]: [Value; 3]) -> Result<Record> {
        Ok(Record {
            id: id::uuid().to_string(),
            key: key.present().map(|key| self.new_key(key)).transpose()?,
            content: self.content(&content)?,
            metadata: self.json(&metadata)?,
        })
    }

    /// A database would hold U+FFFD for half a surrogate pair, and the record not be found by its key.
    fn new_key(&mut self, value: &Value) -> Result<String> {
        let key = self.name(value)?;
        if value.as_text().is_some_and(|it| !it.is_well_formed()) {
            return Err(invalid("A key must not hold half of a surrogate pair").into());
        }
        Ok(key)
    }

    pub fn content(&mut self, content: &Value) -> Result<String> {
        Ok(self.json(content)?.ok_or_else(|| invalid("SQL example requires JSON content"))?)
    }

    pub fn json(&mut self, value: &Value) -> Result<Option<String>> {
        value.check_size().map_err(|error| match error {
            Error::Raised(_) => invalid(TOO_LARGE).into(),
            thrown => thrown,
        })?;
        json::stringify(value)?.map(|text| self.take(text)).transpose()
    }

    fn take(&mut self, text: Text) -> Result<String> {
        self.bytes += text.len();
        if self.bytes > MAX_BYTES {
            return Err(invalid("The request is too large: its text exceeds 512 MiB").into());
        }
        Ok(text.to_utf8().into())
    }
}
