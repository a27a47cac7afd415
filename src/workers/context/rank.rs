//! The built-in ranking of SELECT.

use super::canonical::text_content;
use super::facts::Facts;
use super::list::{Item, List};
use super::terms::Query;
use crate::error::Result;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Infer,
    Memory,
}

impl Purpose {
    pub fn of(value: &Value) -> Option<Self> {
        match &*value.as_text()? {
            "infer" => Some(Self::Infer),
            "memory" => Some(Self::Memory),
            _ => None,
        }
    }
}

/// The items that are eligible for `purpose`, best first. `query` is a snapshot or `undefined`.
pub fn rank<'a>(list: &'a List, purpose: Purpose, query: &Value) -> Result<Vec<Item<'a>>> {
    let query = query.defined().map(text_content).transpose()?.and_then(|text| Query::new(&text));
    let mut scored = Vec::with_capacity(list.len());
    for item in list.iter() {
        let Facts { metadata, document, .. } = &*item;
        let base = match purpose {
            Purpose::Infer => f64::from(metadata.is_protected) * 1_000_000.0,
            Purpose::Memory if metadata.is_private => continue,
            Purpose::Memory => metadata.memory_points.into(),
        };
        let overlap = query.as_ref().map_or(0.0, |query| query.overlap(document));
        let recency = item.index as f64 / list.len() as f64;
        let score = base + metadata.priority + metadata.relevance + overlap * 1000.0 + recency;
        scored.push((sortable(score), item.index));
    }
    scored.sort_by(|(left, _), (right, _)| right.cmp(left));
    Ok(scored.into_iter().map(|(_, index)| list.item(index)).collect())
}

/// An integer that sorts as `score` does. NaN, which opposite infinite boosts give, is the lowest.
#[inline]
pub fn sortable(score: f64) -> i64 {
    if score.is_nan() {
        return i64::MIN;
    }
    let magnitude = score.abs().to_bits() as i64;
    if score < 0.0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::sortable;

    #[test]
    fn scores_have_a_total_order() {
        let rising = [f64::NAN, f64::NEG_INFINITY, -2.0, -1e-300, 0.0, 0.5, f64::INFINITY];
        assert!(rising.map(sortable).is_sorted_by(|lower, higher| lower < higher));
        assert_eq!(sortable(-0.0), sortable(0.0));
    }
}
