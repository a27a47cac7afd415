//! A request's `filter`, and the SQL for it. Names and values are only ever bound as parameters.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params_from_iter};

use super::indexes::field_value;
use super::invalid;
use crate::backends::sqlite::failure::Outcome;
use crate::error::Result;
use crate::value::Value;
use crate::workers::memory::sections::Section;

const MAX_CONDITIONS: usize = 64;
const MAX_CHOICES: usize = 10_000;
/// With fewer matches than the last, it is cheaper to list them than to test record after record.
/// All conditions are tried with one before any with the next, so a broad one costs little.
pub const FEW: &[usize] = &[128, 2000];
/// The same for a listing that has to read every match in any case.
pub const FEW_TO_SORT: &[usize] = &[128, 2000, 50_000];

/// SQL text and the parameters that it takes, in order.
#[derive(Clone, Default)]
pub struct Clause {
    pub sql: String,
    pub parameters: Vec<Sql>,
}

impl Clause {
    pub fn push(&mut self, sql: &str, parameters: impl IntoIterator<Item = Sql>) {
        self.sql.push_str(sql);
        self.parameters.extend(parameters);
    }
}

pub enum Field {
    Column(&'static str),
    Metadata(String),
}

impl Field {
    pub fn named(name: &str) -> Self {
        match name {
            "id" => Self::Column("m.id"),
            "key" => Self::Column("m.memory_key"),
            _ => Self::Metadata(name.strip_prefix("metadata.").unwrap_or(name).into()),
        }
    }
}

/// Conditions that must all hold.
pub struct Filter {
    pub section: Section,
    /// Over `memories m`.
    on_columns: Vec<Clause>,
    /// Each over one row of `ditto_fields`.
    on_fields: Vec<Clause>,
}

impl Filter {
    pub fn parse(filter: &Value) -> Result<Self> {
        let mut parsed =
            Self { section: Section::asked_by(filter), on_columns: vec![], on_fields: vec![] };
        let entries = filter.present().map_or(Ok(Some(Default::default())), Value::entries)?;
        let entries = entries.ok_or_else(|| invalid("filter must be an object"))?;
        // A Map, or a promise that was not awaited, has no entries and would match everything.
        if entries.is_empty() && filter.is_object() && !filter.is_plain_object() {
            return Err(invalid("filter must be a plain object").into());
        }
        if entries.len() > MAX_CONDITIONS {
            return Err(invalid("A filter has at most 64 fields").into());
        }
        for (name, wanted) in entries.iter() {
            // These scope a search, so a value from a user must not be able to widen them.
            if matches!(name.as_str(), "key" | "namespace" | "kind") && !wanted.is_string() {
                return Err(invalid("SQL filter supports string key, namespace and kind").into());
            }
            let mut clause = Clause::default();
            match Field::named(name) {
                Field::Column(column) => {
                    let text = wanted.as_text().ok_or_else(|| invalid("id must be a string"))?;
                    clause.push(&format!("{column} = ?"), [Sql::Text(text.to_utf8().into())]);
                    parsed.on_columns.push(clause);
                }
                Field::Metadata(name) => {
                    clause.push("name = ?", [Sql::Text(name)]);
                    push_tests(&mut clause, wanted)?;
                    parsed.on_fields.push(clause);
                }
            }
        }
        if parsed.on_fields.iter().map(|it| it.parameters.len() - 1).sum::<usize>() > MAX_CHOICES {
            return Err(invalid("A filter has at most 10000 values").into());
        }
        Ok(parsed)
    }

    pub fn reads_fields(&self) -> bool {
        !self.on_fields.is_empty()
    }

    /// Appends the conditions, each after an `AND`, for `memories m` and `ditto_documents d`.
    pub fn push_to(&self, clause: &mut Clause) {
        for Clause { sql, parameters } in &self.on_columns {
            clause.push(&format!(" AND {sql}"), parameters.clone());
        }
        for Clause { sql, parameters } in &self.on_fields {
            let rows = format!("SELECT 1 FROM ditto_fields WHERE document = d.document AND {sql}");
            clause.push(&format!(" AND EXISTS ({rows})"), parameters.clone());
        }
    }

    /// A short list, in ascending order, that holds every matching document; if there is one.
    /// `in_section` is a further condition to try, on `ditto_documents`.
    pub fn shortlist(
        &self,
        connection: &Connection,
        limits: &[usize],
        in_section: Option<&Clause>,
    ) -> Outcome<Option<Vec<i64>>> {
        let columns =
            self.on_columns.iter().map(|it| ("memories m JOIN ditto_documents USING (id)", it));
        let fields = self.on_fields.iter().map(|it| ("ditto_fields", it));
        let conditions = columns.chain(fields).chain(in_section.map(|it| ("ditto_documents", it)));
        for &limit in limits {
            for (source, Clause { sql, parameters }) in conditions.clone() {
                let sql = format!("SELECT document FROM {source} WHERE {sql} LIMIT {limit}");
                let mut statement = connection.prepare_cached(&sql)?;
                let rows = statement.query_map(params_from_iter(parameters), |row| row.get(0))?;
                let mut documents = rows.collect::<Result<Vec<i64>, _>>()?;
                if documents.len() < limit {
                    documents.sort_unstable();
                    return Ok(Some(documents));
                }
            }
        }
        Ok(None)
    }
}

fn push_tests(clause: &mut Clause, wanted: &Value) -> Result<()> {
    let unsupported =
        || invalid("A filter value is a JSON scalar, or an object of gt, gte, lt, lte and in");
    let scalar = |value: &Value| field_value(value).ok_or_else(unsupported);
    let Some(tests) = wanted.entries()?.filter(|tests| !tests.is_empty()) else {
        clause.push(" AND value = ?", [scalar(wanted)?]);
        return Ok(());
    };
    for (test, operand) in tests.iter() {
        let operator = match test.as_str() {
            "gt" => ">",
            "gte" => ">=",
            "lt" => "<",
            "lte" => "<=",
            "in" => {
                let choices = operand.items()?.ok_or_else(unsupported)?;
                let sql = format!(" AND value IN ({})", vec!["?"; choices.len()].join(","));
                clause.push(&sql, choices.iter().map(scalar).collect::<Outcome<Vec<_>>>()?);
                continue;
            }
            _ => return Err(unsupported().into()),
        };
        let sql = format!(" AND value {operator} ? AND typeof(value) = typeof(?)");
        clause.push(&sql, [scalar(operand)?, scalar(operand)?]);
    }
    Ok(())
}
