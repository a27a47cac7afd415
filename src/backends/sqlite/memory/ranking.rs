//! The ranked searches: from scored documents to the best records that pass the filter.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use super::State;
use super::filter::{Clause, FEW, Filter};
use super::indexes::{self, NeededIndexes};
use super::records::{COLUMNS, Record};
use super::vectors::UnitVector;
use crate::backends::sqlite::failure::Outcome;
use crate::workers::retrieval::defaults::{CANDIDATE_LIMIT, RRF_K};

/// By terms, by a vector, or by both.
pub struct Ranking {
    pub terms: Option<Vec<String>>,
    pub vector: Option<UnitVector>,
    pub filter: Filter,
    pub limit: usize,
}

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

pub type Hits = Vec<(Record, f64)>;

impl Ranking {
    pub fn read(&self, State { connection, text, vectors }: &mut State) -> Outcome<Hits> {
        let section = self.filter.section;
        let (text, vectors) = (&mut text[section as usize], &mut vectors[section as usize]);
        let needed = NeededIndexes {
            fields: self.filter.reads_fields(),
            text: self.terms.as_ref().map(|_| section),
        };
        let is_hybrid = self.terms.is_some() && self.vector.is_some();
        let limit = if is_hybrid { self.limit.max(CANDIDATE_LIMIT) } else { self.limit };
        indexes::read_current(connection, needed, |connection| {
            let shortlist = self.filter.shortlist(connection, FEW, None)?;
            let mut lists = Vec::new();
            if let Some(terms) = &self.terms {
                let scored = text.candidates(connection, terms, shortlist.as_deref())?;
                lists.push(self.best(connection, scored, limit, Ok)?);
            }
            if let Some(query) = &self.vector {
                let bounded = vectors.candidates(connection, query, shortlist.as_deref())?;
                let exact = |Candidate { document: Reverse(document), .. }| {
                    Ok(Candidate::new(vectors.cosine(connection, query, document)?, document))
                };
                lists.push(self.best(connection, bounded, limit, exact)?);
            }
            Ok(if is_hybrid { fused(lists, self.limit) } else { lists.swap_remove(0) })
        })
    }

    /// Asks for `exact` scores, best bound first, only until no other candidate could do better.
    fn best(
        &self,
        connection: &Connection,
        candidates: Vec<Candidate>,
        limit: usize,
        exact: impl Fn(Candidate) -> Outcome<Candidate>,
    ) -> Outcome<Hits> {
        let mut select = Clause::default();
        let source = "ditto_documents d CROSS JOIN memories m ON m.id = d.id";
        select.push(&format!("SELECT {COLUMNS} FROM {source} WHERE d.document = ?"), [Sql::Null]);
        self.filter.push_to(&mut select);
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
}

/// Reciprocal rank fusion.
fn fused(lists: Vec<Hits>, limit: usize) -> Hits {
    let mut totals = IndexMap::new();
    for (rank, (record, _)) in lists.into_iter().flat_map(|hits| (1..).zip(hits)) {
        totals.entry(record.id.clone()).or_insert((record, 0.0)).1 +=
            ((RRF_K + rank) as f64).recip();
    }
    let mut hits: Hits = totals.into_values().collect();
    hits.sort_by_key(|&(_, score)| Reverse(Score(score)));
    hits.truncate(limit);
    hits
}
