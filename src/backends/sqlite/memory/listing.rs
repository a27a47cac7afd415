//! The SQL for a page of records.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params_from_iter};

use super::filter::{Clause, Conditions, FEW, FEW_TO_SORT};
use super::indexes::{self, NeededIndexes};
use super::records::COLUMNS;
use super::sections;
use crate::backends::memory::keyword::Keyword;
use crate::backends::memory::{Field, Listing, Record};
use crate::backends::sqlite::failure::Outcome;
use crate::workers::memory::sections::Section;

/// Stands for a missing value, and sorts before all others.
const MISSING: &str = "-9e999";

pub fn read(listing: &Listing, connection: &mut Connection) -> Outcome<Vec<Record>> {
    let conditions = Conditions::of(&listing.filter);
    let sorts_fields = listing.order.0.iter().any(|(it, _)| matches!(it, Field::Metadata(_)));
    let needed = NeededIndexes { fields: sorts_fields || conditions.reads_fields(), text: None };
    indexes::read_current(connection, needed, |connection| {
        let Clause { sql, parameters } = select(listing, &conditions, connection, sorts_fields)?;
        let mut statement = connection.prepare_cached(&sql)?;
        let mut rows = statement.query(params_from_iter(parameters))?;
        let (mut keyword, mut records) = (listing.keyword.as_deref().map(Keyword::new), vec![]);
        while records.len() <= listing.limit
            && let Some(row) = rows.next()?
        {
            let content = Record::content_of(row);
            if keyword.as_mut().is_none_or(|it| content.is_some_and(|text| it.is_in(text))) {
                records.push(Record::read(row)?);
            }
        }
        Ok(records)
    })
}

fn select(
    listing: &Listing,
    conditions: &Conditions,
    connection: &Connection,
    sorts_fields: bool,
) -> Outcome<Clause> {
    let section = listing.filter.section;
    let in_section = (section != Section::Ordinary || sections::are_in_use(connection)?)
        .then(|| Clause { sql: format!("section = {}", section as i64), parameters: vec![] });
    let limits = if sorts_fields { FEW_TO_SORT } else { FEW };
    let mut select = Clause::default();
    select.push(&format!("SELECT {COLUMNS} FROM "), []);
    // CROSS JOIN fixes which table is walked.
    if !sorts_fields && !conditions.reads_fields() && in_section.is_none() {
        select.push("memories m", []);
    } else if let Some(documents) = conditions.shortlist(connection, limits, in_section.as_ref())? {
        let sql = "json_each(?) listed CROSS JOIN ditto_documents d ON d.document = listed.value
                CROSS JOIN memories m ON m.id = d.id";
        select.push(sql, [Sql::Text(format!("{documents:?}"))]);
    } else {
        select.push("memories m CROSS JOIN ditto_documents d ON d.id = m.id", []);
    }

    let mut sort_keys = Vec::new();
    for (at, (field, descends)) in listing.order.0.iter().enumerate() {
        let expression = match field {
            Field::Id => "m.id".into(),
            Field::Key => format!("coalesce(m.memory_key, {MISSING})"),
            Field::Metadata(name) => {
                let on = format!("f{at}.document = d.document AND f{at}.name = ?");
                select
                    .push(&format!(" LEFT JOIN ditto_fields f{at} ON {on}"), [name.clone().into()]);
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
    conditions.push_to(&mut select);
    // Later than the cursor: a > ? OR a = ? AND (b > ? OR b = ? AND (id > ?)).
    for (at, ((key, descends), value)) in sort_keys.iter().zip(&listing.after).enumerate() {
        let value = value.as_ref().map_or(Sql::Real(f64::NEG_INFINITY), Sql::from);
        let later = if *descends { '<' } else { '>' };
        select.push(&format!(" AND ({key} {later} ?"), [value.clone()]);
        if at + 1 < sort_keys.len() {
            select.push(&format!(" OR {key} = ?"), [value]);
        }
    }
    select.push(&")".repeat(listing.after.len()), []);

    let direction = |(key, descends): &(String, bool)| {
        format!("{key} {}", if *descends { "DESC" } else { "ASC" })
    };
    let order = sort_keys.iter().map(direction).collect::<Vec<_>>().join(", ");
    // The keyword is tested afterwards, so there is no telling how many rows that needs.
    let limit = if listing.keyword.is_some() { -1 } else { listing.limit as i64 + 1 };
    select.push(&format!(" ORDER BY {order} LIMIT ?"), [Sql::Integer(limit)]);
    Ok(select)
}
