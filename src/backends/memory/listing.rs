//! Pages of records in some order: QUERY, and the `keyword` search.
//!
//! A cursor holds the last record's place in the order, so writes between pages shift nothing.

use super::filter::{Field, Filter, Scalar};
use super::invalid;
use super::record::Record;
use crate::error::Result;
use crate::value::{Text, Value, json};

const MAX_ORDER_FIELDS: usize = 8;

pub struct Listing {
    pub order: Order,
    /// A value for each field of the order, or none for the first page. A missing one sorts first.
    pub after: Vec<Option<Scalar>>,
    pub filter: Filter,
    pub keyword: Option<String>,
    pub limit: usize,
}

/// Fields and whether each descends. The last is the id, so no two records tie.
#[derive(Clone)]
pub struct Order(pub Vec<(Field, bool)>);

impl Order {
    pub fn parse(order: &Value) -> Result<Self> {
        let entries = order.present().unwrap_or(&array![]).rows(["field", "direction"], [])?;
        let entries = (entries.filter(|entries| entries.len() <= MAX_ORDER_FIELDS))
            .ok_or_else(|| invalid("orderBy must be an array of at most 8 fields"))?;
        let mut fields = Vec::new();
        for (_, [name, direction], []) in entries {
            let name = name.as_text().ok_or_else(|| invalid("orderBy.field must be a string"))?;
            let descends = match direction.as_text().as_deref() {
                Some("desc") => true,
                Some("asc") => false,
                _ if direction.is_undefined() => false,
                _ => return Err(invalid("Invalid order direction").into()),
            };
            fields.push((Field::named(&name), descends));
            if name == "id" {
                return Ok(Self(fields));
            }
        }
        fields.push((Field::Id, false));
        Ok(Self(fields))
    }

    /// In the order of ids alone a cursor is an id, and otherwise a JSON array.
    pub fn place(&self, cursor: &Value) -> Result<Vec<Option<Scalar>>> {
        let foreign = || invalid("The cursor does not belong to this order");
        let Some(cursor) = cursor.present() else { return Ok(vec![]) };
        let cursor = cursor.as_text().ok_or_else(foreign)?;
        if self.0.len() == 1 {
            return Ok(vec![Some(Scalar::String(cursor.to_utf8().into()))]);
        }
        let values = json::parse(&cursor).unwrap_or_default().items()?;
        let values = values.filter(|values| values.len() == self.0.len()).ok_or_else(foreign)?;
        let place = values.iter().zip(&self.0).map(|(value, (field, _))| match (field, value) {
            (Field::Metadata(_), _) => Ok(Scalar::of(value)),
            (_, Value::String(text)) => Ok(Some(Scalar::String(text.to_utf8().into()))),
            (Field::Key, Value::Array(_)) => Ok(None),
            _ => Err(foreign().into()),
        });
        place.collect()
    }

    pub fn cursor_after(&self, record: &Record) -> Option<Text> {
        if self.0.len() == 1 {
            return Some(Text::from_utf8(&record.id));
        }
        let metadata = record.metadata.as_deref().and_then(json::parse_stored);
        let metadata = metadata.filter(Value::is_object).unwrap_or_default();
        let values = self.0.iter().map(|(field, _)| {
            let value = match field {
                Field::Id => Text::from_utf8(&record.id).into(),
                Field::Key => record.key.as_deref().map(Text::from_utf8).into(),
                Field::Metadata(name) => metadata.get(name).unwrap_or_default(),
            };
            if Scalar::of(&value).is_some() { value } else { array![] }
        });
        json::stringify(&values.collect()).ok()?
    }
}
