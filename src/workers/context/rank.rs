//! The built-in ranking of SELECT.

use std::cmp::Reverse;

use super::canonical::text_content;
use super::list::{Item, List};
use super::terms::Terms;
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
    let query = Terms::of(&query.defined().map(text_content).transpose()?.unwrap_or_default());
    let score = |item: Item| {
        let base = match purpose {
            Purpose::Infer => f64::from(item.metadata.is_protected) * 1_000_000.0,
            Purpose::Memory => item.metadata.memory_score?.into(),
        };
        let overlap = match query.len() {
            0 => 0.0,
            terms => query.count_shared(item.terms()) as f64 / terms as f64,
        };
        let [priority, relevance] = item.metadata.boosts;
        let recency = item.index as f64 / list.len() as f64;
        Some(base + priority + relevance + overlap * 1000.0 + recency)
    };
    let mut scored = Vec::with_capacity(list.len());
    scored.extend(list.iter().filter_map(|it| Some((Reverse(sortable(score(it)?)), it.index))));
    // Scores rise with the index in long runs, which the stable sort exploits.
    scored.sort();
    Ok(scored.into_iter().map(|(_, index)| list.item(index)).collect())
}

/// An integer that sorts as `score` does. NaN, which opposite infinite boosts give, is the lowest.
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
