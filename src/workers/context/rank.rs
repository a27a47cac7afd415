//! The built-in ranking of SELECT.

use super::canonical::text_content;
use super::item_info::ItemInfo;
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
    rank_among(list, purpose, query, |_| true, usize::MAX)
}

/// Like [`rank`], for the items that `competes` accepts. Of those that are in no group, only the
/// best `most_singles` are given, which spares sorting the rest.
pub fn rank_among<'a>(
    list: &'a List,
    purpose: Purpose,
    query: &Value,
    competes: impl Fn(&Item) -> bool,
    most_singles: usize,
) -> Result<Vec<Item<'a>>> {
    let query = query.defined().map(text_content).transpose()?.and_then(|text| Query::new(&text));
    let (mut places, mut grouped) = (Vec::with_capacity(list.len()), Vec::new());
    for item in list.iter().filter(competes) {
        let ItemInfo { metadata, document, .. } = &*item;
        let base = match purpose {
            Purpose::Infer => f64::from(metadata.is_protected) * 1_000_000.0,
            Purpose::Memory if metadata.is_private => continue,
            Purpose::Memory => metadata.memory_points.into(),
        };
        let overlap = query.as_ref().map_or(0.0, |query| query.overlap(document));
        let recency = item.index as f64 / list.len() as f64;
        let score = base + metadata.priority + metadata.relevance + overlap * 1000.0 + recency;
        let kind = if metadata.is_linked() { &mut grouped } else { &mut places };
        kind.push(place(score, item.index));
    }
    if places.len() > most_singles {
        places.select_nth_unstable(most_singles);
        places.truncate(most_singles);
    }
    places.append(&mut grouped);
    places.sort_unstable();
    Ok(places.into_iter().map(|place| list.item(place as usize)).collect())
}

/// Sorts by falling score and then by index, which is in its low bits. One number compares quicker
/// than a pair.
fn place(score: f64, index: usize) -> i128 {
    i128::from(!sortable(score)) << 64 | index as i128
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
