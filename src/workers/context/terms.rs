//! The distinct terms of a text: its lower-cased runs of letters, numbers, `_` and `-`.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use rustc_hash::FxHashSet;

/// Seeded at random, so that no text can be prepared whose terms share a fingerprint.
static FINGERPRINTS: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Terms are kept as 64-bit fingerprints, which spares a string for each.
pub struct Terms(FxHashSet<u64>);

impl Terms {
    pub fn of(text: &str) -> Self {
        let hasher = &*FINGERPRINTS;
        let lowered = text.to_lowercase();
        let terms = lowered.split(|character| !is_in_term(character));
        let mut fingerprints = Vec::with_capacity(text.len() / 4);
        fingerprints.extend(terms.filter(|term| !term.is_empty()).map(|it| hasher.hash_one(it)));
        let mut distinct = FxHashSet::from_iter(fingerprints);
        distinct.shrink_to_fit();
        Self(distinct)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn count_shared(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }
}

fn is_in_term(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
    }
    // `char::is_alphanumeric` would take in some combining marks as well.
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Number).contains(category)
}

#[cfg(test)]
mod tests {
    use super::Terms;

    #[test]
    fn terms_match_whole_and_without_case() {
        let cases = [
            ("Alpha, beta! ALPHA", "alpha gamma", 1),
            ("snake_case re-run", "snake case re run", 0),
            ("上下文 管理", "上下 管理", 1),
            ("ΟΔΟΣ", "οδος", 1),
            ("cafe\u{301}s \u{915}\u{93F}", "cafe s \u{915}", 3),
        ];
        for (text, query, shared) in cases {
            assert_eq!(Terms::of(text).count_shared(&Terms::of(query)), shared, "{text}");
        }
    }
}
