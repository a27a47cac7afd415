//! Splitting text into the terms by which it is found. Stored indexes depend on these rules, so a
//! change to them needs a migration.
//!
//! Some scripts put no spaces between words, or join particles to them. Without a dictionary, a text
//! in one of those is found by its characters and by each pair of neighbours.

use std::borrow::Cow;

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, Script};
use rust_stemmers::{Algorithm, Stemmer};

use super::folding::script_of;

/// No English word is longer.
const MAX_STEMMED_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Document,
    /// Has only those single characters that may well be words.
    Query,
}

/// Calls `visit` with each term. Words are runs of characters that are `in_word`.
#[inline]
pub fn split<'a>(
    text: &'a str,
    role: Role,
    in_word: impl Fn(char) -> bool,
    mut visit: impl FnMut(&'a str),
) {
    for mut rest in text.split(|character| !in_word(character)) {
        while let Some(first) = rest.chars().next() {
            let starts_unspaced = is_unspaced(first);
            let end = rest.find(|next| is_unspaced(next) != starts_unspaced);
            let run;
            (run, rest) = rest.split_at(end.unwrap_or(rest.len()));
            if starts_unspaced { split_unspaced(run, role, &mut visit) } else { visit(run) }
        }
    }
}

fn split_unspaced<'a>(run: &'a str, role: Role, visit: &mut impl FnMut(&'a str)) {
    let length = run.chars().count();
    // Two Han characters by themselves are one word: a search for 京都 is not one for 首都.
    let is_compound = length == 2 && run.chars().all(|it| script_of(it) == Script::Han);
    let may_be_word = |start, character| match script_of(character) {
        Script::Han => !is_compound,
        // What follows it may be a particle.
        Script::Hangul => start == 0,
        _ => length == 1,
    };
    let mut previous = None;
    for (start, character) in run.char_indices() {
        let end = start + character.len_utf8();
        if let Some(previous) = previous.replace(start) {
            visit(&run[previous..end]);
        }
        if role == Role::Document || may_be_word(start, character) {
            visit(&run[start..end]);
        }
    }
}

#[inline]
pub fn is_unspaced(character: char) -> bool {
    // Thai comes first. The marks for length and voicing belong to no one script.
    character >= '\u{E00}'
        && (matches!(character, '〆' | 'ー' | 'ｰ' | 'ﾞ' | 'ﾟ')
            || matches!(
                script_of(character),
                Script::Han
                    | Script::Hiragana
                    | Script::Katakana
                    | Script::Bopomofo
                    | Script::Hangul
                    | Script::Thai
                    | Script::Lao
                    | Script::Khmer
                    | Script::Myanmar
            ))
}

/// `char::is_alphanumeric` would take in some combining marks as well.
#[inline]
pub fn is_letter_or_number(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric();
    }
    is_in(GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Number), character)
}

#[inline]
pub fn is_mark(character: char) -> bool {
    !character.is_ascii() && is_in(GeneralCategoryGroup::Mark, character)
}

fn is_in(group: GeneralCategoryGroup, character: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

/// What the forms of a folded English word have in common. Any other term stays as it is.
pub fn stem(term: &str) -> Cow<'_, str> {
    if may_be_english(term) { Stemmer::create(Algorithm::English).stem(term) } else { term.into() }
}

pub fn may_be_english(term: &str) -> bool {
    term.len() <= MAX_STEMMED_BYTES && term.bytes().all(|byte| byte.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_words_and_the_characters_and_pairs_of_unspaced_scripts() {
        let terms = |text, role| {
            let mut terms = Vec::new();
            split(text, role, is_letter_or_number, |term| terms.push(term));
            terms.join(" ")
        };
        for (text, document, query) in [
            ("tea-time, \"near\"(2)*", "tea time near 2", "tea time near 2"),
            ("用sql数据", "用 sql 数 数据 据", "用 sql 数据"),
            ("猫がいる", "猫 猫が が がい い いる る", "猫 猫が がい いる"),
            ("キー", "キ キー ー", "キー"),
            ("집에서", "집 집에 에 에서 서", "집 집에 에서"),
            ("😀 ?", "", ""),
        ] {
            assert_eq!([terms(text, Role::Document), terms(text, Role::Query)], [document, query]);
        }
    }

    #[test]
    fn only_english_words_are_stemmed() {
        let stems = ["meetings", "running", "policies", "v2s", "кошки"].map(stem);
        assert_eq!(stems, ["meet", "run", "polici", "v2s", "кошки"]);
    }
}
