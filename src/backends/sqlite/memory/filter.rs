//! The SQL for a filter. Names and values are only ever bound as parameters.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params_from_iter};

use crate::backends::memory::{Field, Filter, Test};
use crate::backends::sqlite::failure::Outcome;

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

/// Conditions that must all hold.
pub struct Conditions {
    /// Over `memories m`.
    on_columns: Vec<Clause>,
    /// Each over one row of `ditto_fields`.
    on_fields: Vec<Clause>,
}

impl Conditions {
    pub fn of(filter: &Filter) -> Self {
        let (mut on_columns, mut on_fields) = (vec![], vec![]);
        for (field, tests) in &filter.conditions {
            let mut clause = Clause::default();
            let operands = || tests.iter().flat_map(Test::operands).map(Sql::from);
            match field {
                Field::Id => clause.push("m.id = ?", operands()),
                Field::Key => clause.push("m.memory_key = ?", operands()),
                Field::Metadata(name) => {
                    clause.push("name = ?", [Sql::Text(name.clone())]);
                    tests.iter().for_each(|test| push_test(&mut clause, test));
                    on_fields.push(clause);
                    continue;
                }
            }
            on_columns.push(clause);
        }
        Self { on_columns, on_fields }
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

fn push_test(clause: &mut Clause, test: &Test) {
    match test {
        Test::Compare("=", operand) => clause.push(" AND value = ?", [operand.into()]),
        Test::Compare(operator, operand) => {
            let sql = format!(" AND value {operator} ? AND typeof(value) = typeof(?)");
            clause.push(&sql, [operand.into(), operand.into()]);
        }
        Test::In(choices) => {
            let sql = format!(" AND value IN ({})", vec!["?"; choices.len()].join(","));
            clause.push(&sql, choices.iter().map(Sql::from));
        }
    }
}
