//! Pages of records in some order: QUERY, and the `keyword` search.
//!
//! A cursor holds the last record's place in the order, so writes between pages shift nothing.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params_from_iter};

use super::filter::{Clause, FEW, FEW_TO_SORT, Field, Filter};
use super::indexes::{self, NeededIndexes, field_value};
use super::keyword::Keyword;
use super::records::{COLUMNS, Record};
use super::{invalid, sections};
use crate::backends::sqlite::failure::Outcome;
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::memory::sections::Section;

const MAX_ORDER_FIELDS: usize = 8;
/// Stands for a missing value, and sorts before all others.
const MISSING: &str = "-9e999";

pub struct Listing {
    pub order: Order,
    /// A value for each field of the order, or none for the first page.
    pub after: Vec<Sql>,
    pub filter: Filter,
    pub keyword: Option<String>,
    pub limit: usize,
}

/// Fields and whether each descends. The last is the id, so no two records tie.
pub struct Order(Vec<(Field, bool)>);

pub struct Page {
    pub records: Vec<Record>,
    pub next_cursor: Option<String>,
}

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
        fields.push((Field::named("id"), false));
        Ok(Self(fields))
    }

    /// In the order of ids alone a cursor is an id, and otherwise a JSON array.
    pub fn place(&self, cursor: &Value) -> Result<Vec<Sql>> {
        let foreign = || invalid("The cursor does not belong to this order");
        let Some(cursor) = cursor.present() else { return Ok(vec![]) };
        let cursor = cursor.as_text().ok_or_else(foreign)?;
        if self.0.len() == 1 {
            return Ok(vec![Sql::Text(cursor.to_utf8().into())]);
        }
        let values = json::parse(&cursor).unwrap_or_default().items()?;
        let values = values.filter(|values| values.len() == self.0.len()).ok_or_else(foreign)?;
        let place = values.iter().zip(&self.0).map(|(value, (field, _))| match (field, value) {
            (Field::Column(_), Value::String(text)) => Sql::Text(text.to_utf8().into()),
            _ => field_value(value).unwrap_or(Sql::Real(f64::NEG_INFINITY)),
        });
        Ok(place.collect())
    }

    fn cursor_after(&self, record: &Record) -> Option<String> {
        if self.0.len() == 1 {
            return Some(record.id.clone());
        }
        let metadata = record.metadata.as_deref().and_then(json::parse_stored);
        let metadata = metadata.filter(Value::is_object).unwrap_or_default();
        let values = self.0.iter().map(|(field, _)| {
            let value = match field {
                Field::Column("m.id") => Text::from_utf8(&record.id).into(),
                Field::Column(_) => record.key.as_deref().map(Text::from_utf8).into(),
                Field::Metadata(name) => metadata.get(name).unwrap_or_default(),
            };
            if field_value(&value).is_some() { value } else { array![] }
        });
        Some(json::stringify(&values.collect()).ok()??.to_utf8().into())
    }
}

impl Listing {
    pub fn read(&self, connection: &mut Connection) -> Outcome<Page> {
        let sorts_fields = self.order.0.iter().any(|(it, _)| matches!(it, Field::Metadata(_)));
        let needed =
            NeededIndexes { fields: sorts_fields || self.filter.reads_fields(), text: None };
        let mut records = indexes::read_current(connection, needed, |connection| {
            let Clause { sql, parameters } = self.select(connection, sorts_fields)?;
            let mut statement = connection.prepare_cached(&sql)?;
            let mut rows = statement.query(params_from_iter(parameters))?;
            let (mut keyword, mut records) = (self.keyword.as_deref().map(Keyword::new), vec![]);
            while records.len() <= self.limit
                && let Some(row) = rows.next()?
            {
                let content = Record::content_of(row);
                if keyword.as_mut().is_none_or(|it| content.is_some_and(|text| it.is_in(text))) {
                    records.push(Record::read(row)?);
                }
            }
            Ok(records)
        })?;
        let has_more = records.len() > self.limit;
        records.truncate(self.limit);
        let last = records.last().filter(|_| has_more);
        Ok(Page { next_cursor: last.and_then(|last| self.order.cursor_after(last)), records })
    }

    fn select(&self, connection: &Connection, sorts_fields: bool) -> Outcome<Clause> {
        let section = self.filter.section;
        let in_section = (section != Section::Ordinary || sections::are_in_use(connection)?)
            .then(|| Clause { sql: format!("section = {}", section as i64), parameters: vec![] });
        let limits = if sorts_fields { FEW_TO_SORT } else { FEW };
        let mut select = Clause::default();
        select.push(&format!("SELECT {COLUMNS} FROM "), []);
        // CROSS JOIN fixes which table is walked.
        if !sorts_fields && !self.filter.reads_fields() && in_section.is_none() {
            select.push("memories m", []);
        } else if let Some(documents) =
            self.filter.shortlist(connection, limits, in_section.as_ref())?
        {
            let sql =
                "json_each(?) listed CROSS JOIN ditto_documents d ON d.document = listed.value
                CROSS JOIN memories m ON m.id = d.id";
            select.push(sql, [Sql::Text(format!("{documents:?}"))]);
        } else {
            select.push("memories m CROSS JOIN ditto_documents d ON d.id = m.id", []);
        }

        let mut sort_keys = Vec::new();
        for (at, (field, descends)) in self.order.0.iter().enumerate() {
            let expression = match field {
                Field::Column("m.id") => "m.id".into(),
                Field::Column(column) => format!("coalesce({column}, {MISSING})"),
                Field::Metadata(name) => {
                    let on = format!("f{at}.document = d.document AND f{at}.name = ?");
                    select.push(
                        &format!(" LEFT JOIN ditto_fields f{at} ON {on}"),
                        [name.clone().into()],
                    );
                    format!("coalesce(f{at}.value, {MISSING})")
                }
            };
            sort_keys.push((expression, *descends));
        }

        select.push(" WHERE 1", []);
        if let Some(Clause { sql, .. }) = &in_section {
            // The plus keeps the section's index out of the plan.
            select.push(&format!(" AND +d.{sql}"), []);
        }
        self.filter.push_to(&mut select);
        // Later than the cursor: a > ? OR a = ? AND (b > ? OR b = ? AND (id > ?)).
        for (at, ((key, descends), value)) in sort_keys.iter().zip(&self.after).enumerate() {
            let later = if *descends { '<' } else { '>' };
            select.push(&format!(" AND ({key} {later} ?"), [value.clone()]);
            if at + 1 < sort_keys.len() {
                select.push(&format!(" OR {key} = ?"), [value.clone()]);
            }
        }
        select.push(&")".repeat(self.after.len()), []);

        let direction = |(key, descends): &(String, bool)| {
            format!("{key} {}", if *descends { "DESC" } else { "ASC" })
        };
        let order = sort_keys.iter().map(direction).collect::<Vec<_>>().join(", ");
        // The keyword is tested afterwards, so there is no telling how many rows that needs.
        let limit = if self.keyword.is_some() { -1 } else { self.limit as i64 + 1 };
        select.push(&format!(" ORDER BY {order} LIMIT ?"), [Sql::Integer(limit)]);
        Ok(select)
    }
}
