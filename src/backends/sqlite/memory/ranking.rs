//! The ranked searches: from scored documents to the best records that pass the filter.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use super::State;
use super::filter::{Clause, Conditions, FEW};
use super::indexes::{self, NeededIndexes};
use super::records::COLUMNS;
use crate::backends::memory::{Hits, Ranking, Record, terms};
use crate::backends::sqlite::failure::Outcome;

/// A document and its score, or a bound on that. The greater is the better, and then the older.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    score: Score,
    document: Reverse<i64>,
}

impl Candidate {
    pub fn new(score: impl Into<f64>, document: i64) -> Self {
        Self { score: Score(score.into()), document: Reverse(document) }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Score(f64);

impl Eq for Score {}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub fn read(
    ranking: &Ranking,
    State { connection, text, vectors }: &mut State,
) -> Outcome<Vec<Hits>> {
    let (section, limit) = (ranking.filter.section, ranking.limit);
    let (conditions, terms) =
        (Conditions::of(&ranking.filter), ranking.query.as_deref().map(terms::of_query));
    let (text, vectors) = (&mut text[section as usize], &mut vectors[section as usize]);
    let needed =
        NeededIndexes { fields: conditions.reads_fields(), text: terms.as_ref().map(|_| section) };
    indexes::read_current(connection, needed, |connection| {
        let shortlist = conditions.shortlist(connection, FEW, None)?;
        let mut lists = Vec::new();
        if let Some(terms) = &terms {
            let scored = text.candidates(connection, terms, shortlist.as_deref())?;
            lists.push(best(connection, &conditions, scored, limit, Ok)?);
        }
        if let Some(query) = &ranking.vector {
            let bounded = vectors.candidates(connection, query, shortlist.as_deref())?;
            let exact = |Candidate { document: Reverse(document), .. }| {
                Ok(Candidate::new(vectors.cosine(connection, query, document)?, document))
            };
            lists.push(best(connection, &conditions, bounded, limit, exact)?);
        }
        Ok(lists)
    })
}

/// Asks for `exact` scores, best bound first, only until no other candidate could do better.
fn best(
    connection: &Connection,
    conditions: &Conditions,
    candidates: Vec<Candidate>,
    limit: usize,
    exact: impl Fn(Candidate) -> Outcome<Candidate>,
) -> Outcome<Hits> {
    let mut select = Clause::default();
    let source = "ditto_documents d CROSS JOIN memories m ON m.id = d.id";
    select.push(&format!("SELECT {COLUMNS} FROM {source} WHERE d.document = ?"), [Sql::Null]);
    conditions.push_to(&mut select);
    let mut statement = connection.prepare_cached(&select.sql)?;

    let (mut bounded, mut scored) = (BinaryHeap::from(candidates), BinaryHeap::new());
    let mut hits = Vec::new();
    while hits.len() < limit {
        while bounded.peek() > scored.peek() {
            scored.extend(bounded.pop().map(&exact).transpose()?);
        }
        let Some(Candidate { score, document }) = scored.pop() else { break };
        select.parameters[0] = Sql::Integer(document.0);
        let record = statement.query_row(params_from_iter(&select.parameters), Record::read);
        hits.extend(record.optional()?.map(|record| (record, score.0)));
    }
    Ok(hits)
}
