//! The ranked searches: by terms, by a vector, or by both.

use indexmap::IndexMap;

use super::embedding::UnitVector;
use super::filter::Filter;
use super::record::Record;
use crate::workers::retrieval::defaults::RRF_K;

pub const BM25_K1: f32 = 1.2;
pub const BM25_B: f32 = 0.75;

pub struct Ranking {
    /// Scored by BM25 over the filter's section.
    pub query: Option<String>,
    /// Scored by cosine.
    pub vector: Option<UnitVector>,
    pub filter: Filter,
    /// For each of the two.
    pub limit: usize,
}

/// With their scores. The greater is the better, and then the older content.
pub type Hits = Vec<(Record, f64)>;

/// Reciprocal rank fusion.
pub fn fused(lists: Vec<Hits>, limit: usize) -> Hits {
    let mut totals = IndexMap::new();
    for (rank, (record, _)) in lists.into_iter().flat_map(|hits| (1..).zip(hits)) {
        totals.entry(record.id.clone()).or_insert((record, 0.0)).1 +=
            ((RRF_K + rank) as f64).recip();
    }
    let mut hits: Hits = totals.into_values().collect();
    hits.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    hits.truncate(limit);
    hits
}
