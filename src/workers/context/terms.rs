//! Matching a query against a text by whole terms: lower-cased runs of letters, numbers, `_`, `-`.
//! Scripts without spaces are split further. Hosts rely on the ranking, so accents and endings count.

use std::cell::{Cell, OnceCell};
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use memchr::memmem::Finder;

use crate::text::words::{self, Role, is_unspaced};
use crate::value::Text;

/// Searching a text for about this many terms costs as much as indexing it.
const MAX_SEARCHED_TERMS: usize = 48;

/// Seeded at random, so that no text can be prepared whose terms share a fingerprint.
static FINGERPRINTS: LazyLock<RandomState> = LazyLock::new(RandomState::default);

pub struct Query {
    index: Index,
    /// A searcher for each distinct term, unless there are too many.
    finders: Option<Vec<Finder<'static>>>,
}

impl Query {
    /// `None` if the text has no terms.
    pub fn new(text: &str) -> Option<Self> {
        let lowered = text.to_lowercase();
        let index = Index::of(&lowered, Role::Query);
        let finders = (index.fingerprints.len() <= MAX_SEARCHED_TERMS).then(|| {
            let mut distinct = HashSet::default();
            words::split(&lowered, Role::Query, is_in_term, |term| {
                distinct.insert(term);
            });
            distinct.into_iter().map(|term| Finder::new(term).into_owned()).collect()
        });
        (!index.fingerprints.is_empty()).then_some(Self { index, finders })
    }

    /// The share of the query's terms that `document` has.
    pub fn overlap(&self, document: &Document) -> f64 {
        let found = match &self.finders {
            Some(finders) if !document.was_queried.replace(true) => {
                let lowered = document.text.to_lowercase();
                finders.iter().filter(|finder| has_term(&lowered, finder)).count()
            }
            _ => self.index.count_shared(document.index()),
        };
        found as f64 / self.index.fingerprints.len() as f64
    }
}

/// A text that is searched by its first query, and indexed by its second. One that was read from
/// a store for a single call never sees a second.
pub struct Document {
    text: Text,
    was_queried: Cell<bool>,
    index: OnceCell<Index>,
}

impl Document {
    pub fn new(text: Text) -> Self {
        Self { text, was_queried: Cell::new(false), index: OnceCell::new() }
    }

    /// About how many bytes it takes once it has been indexed.
    pub fn weight(&self) -> usize {
        // A character of three bytes may give two terms.
        self.text.len() * if self.text.is_ascii() { 3 } else { 7 }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(&self.text.to_lowercase(), Role::Document))
    }
}

/// Distinct terms as 64-bit fingerprints, which spares a string for each.
struct Index {
    /// In ascending order.
    fingerprints: Box<[u64]>,
    /// Two bits for each fingerprint. Most absent terms are ruled out by this alone.
    filter: [u64; 8],
}

impl Index {
    fn of(lowered: &str, role: Role) -> Self {
        let mut fingerprints = Vec::new();
        words::split(lowered, role, is_in_term, |it| fingerprints.push(FINGERPRINTS.hash_one(it)));
        fingerprints.sort_unstable();
        fingerprints.dedup();
        let mut filter = [0; 8];
        for (word, bits) in fingerprints.iter().copied().map(filter_bits) {
            filter[word] |= bits;
        }
        Self { fingerprints: fingerprints.into(), filter }
    }

    fn count_shared(&self, other: &Self) -> usize {
        let is_smaller = self.fingerprints.len() <= other.fingerprints.len();
        let (fewer, more) = if is_smaller { (self, other) } else { (other, self) };
        fewer.fingerprints.iter().filter(|&&fingerprint| more.has(fingerprint)).count()
    }

    #[inline]
    fn has(&self, fingerprint: u64) -> bool {
        let (word, bits) = filter_bits(fingerprint);
        if self.filter[word] & bits != bits {
            return false;
        }
        // Fingerprints are spread evenly, so a look near the expected place spares most of the
        // cache misses of a binary search.
        let all = &self.fingerprints;
        let expected = (((fingerprint >> 32) * all.len() as u64) >> 32) as usize;
        let near = &all[expected.saturating_sub(8)..all.len().min(expected + 8)];
        // Stopping at the match would be a branch that no processor can predict.
        let is_near = near.iter().fold(false, |found, &other| found | (other == fingerprint));
        is_near || all.binary_search(&fingerprint).is_ok()
    }
}

fn filter_bits(fingerprint: u64) -> (usize, u64) {
    (fingerprint as usize / 64 % 8, 1 << (fingerprint % 64) | 1 << (fingerprint / 512 % 64))
}

/// Matches that overlap are skipped, but none of those could be a whole term.
fn has_term(lowered: &str, finder: &Finder) -> bool {
    let extends_word = |character| is_in_term(character) && !is_unspaced(character);
    finder.find_iter(lowered.as_bytes()).any(|start| {
        let (before, after) = (&lowered[..start], &lowered[start + finder.needle().len()..]);
        lowered[start..].starts_with(is_unspaced)
            || !before.ends_with(extends_word) && !after.starts_with(extends_word)
    })
}

#[inline]
fn is_in_term(character: char) -> bool {
    words::is_letter_or_number(character) || matches!(character, '_' | '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_match_whole_and_without_case_both_searched_and_indexed() {
        let cases = [
            ("Alpha, beta! ALPHA", "alpha gamma Alpha", 0.5),
            ("snake_case re-run", "snake case re run", 0.0),
            ("aaa aa", "aa", 1.0),
            ("上下文管理", "上下 管家", 0.5),
            ("已经把redis升级", "redis 级", 1.0),
            ("회의는 금요일에", "금요일", 1.0),
            ("Café meetings", "cafe meeting", 0.0),
            ("ΟΔΟΣ", "οδος", 1.0),
            ("cafe\u{301}s \u{915}\u{93F}", "cafe s \u{915}", 1.0),
        ];
        for (text, query, overlap) in cases {
            let (document, query) = (Document::new(text.into()), Query::new(query).unwrap());
            assert_eq!(
                [query.overlap(&document), query.overlap(&document)],
                [overlap; 2],
                "{text}"
            );
        }
        assert!(Query::new("?! ").is_none());
    }
}
