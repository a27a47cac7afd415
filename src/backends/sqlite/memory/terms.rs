//! The text of a record, and the terms by which it is found. Stored indexes depend on these rules.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use indexmap::IndexSet;

use crate::value::{Value, json};

/// Longer words are told apart by their beginning alone.
const MAX_TERM_BYTES: usize = 256;

/// The strings and numbers in stored content, one a line. Property names are left out.
pub fn text_of(content: Option<&str>) -> String {
    fn gather(value: &Value, text: &mut String) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| gather(item, text)),
            Value::Object(object) => object.iter().for_each(|(_, item)| gather(item, text)),
            Value::String(string) => text.extend([&*string.to_utf8(), "\n"]),
            Value::Number(number) => {
                json::write_number(text, *number);
                text.push('\n');
            }
            _ => {}
        }
    }
    let mut text = String::new();
    gather(&content.and_then(json::parse_stored).unwrap_or_default(), &mut text);
    text.pop();
    text
}

/// Text without case, accents or width variants.
pub struct Folded(String);

impl Folded {
    pub fn new(text: &str) -> Self {
        if text.is_ascii() {
            return Self(text.to_ascii_lowercase());
        }
        let letters = (DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()))
            .flat_map(char::to_lowercase)
            .filter(|letter| !('\u{300}'..='\u{36F}').contains(letter))
            .map(|letter| if letter == 'ς' { 'σ' } else { letter });
        Self(ComposingNormalizerBorrowed::new_nfc().normalize_iter(letters).collect())
    }

    /// Words; and in scripts without spaces, each character and each pair of neighbours.
    pub fn document_terms(&self) -> Vec<&str> {
        self.terms(true)
    }

    /// As for a document, but a character counts alone only where it stands alone. Each comes once.
    pub fn query_terms(&self) -> Vec<String> {
        IndexSet::<_>::from_iter(self.terms(false)).into_iter().map(String::from).collect()
    }

    fn terms(&self, with_every_character: bool) -> Vec<&str> {
        let mut terms = Vec::new();
        for mut rest in self.0.split(|character: char| !character.is_alphanumeric()) {
            while let Some(first) = rest.chars().next() {
                let end = rest.find(|next| is_unspaced(next) != is_unspaced(first));
                let (run, after) = rest.split_at(end.unwrap_or(rest.len()));
                rest = after;
                if !is_unspaced(first) {
                    let end =
                        (0..=MAX_TERM_BYTES.min(run.len())).rfind(|&at| run.is_char_boundary(at));
                    terms.push(&run[..end.unwrap_or_default()]);
                    continue;
                }
                let bounds: Vec<_> =
                    run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
                if with_every_character || bounds.len() == 2 {
                    terms.extend(bounds.windows(2).map(|one| &run[one[0]..one[1]]));
                }
                terms.extend(bounds.windows(3).map(|pair| &run[pair[0]..pair[2]]));
            }
        }
        terms
    }
}

fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{E00}'..='\u{EFF}' // Thai and Lao
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{3005}'..='\u{9FFF}' // kana, bopomofo and Han
        | '\u{AC00}'..='\u{D7AF}' // Hangul, whose particles join their word
        | '\u{F900}'..='\u{FAFF}'
        | '\u{20000}'..='\u{3FFFF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_folded_words_and_pairs_of_unspaced_characters() {
        for (text, document, query) in [
            ("Tea-time, \"NEAR\"(2)*", "tea time near 2", "tea time near 2"),
            ("CAFÉ Ｒｕｓｔ", "cafe rust", "cafe rust"),
            ("用SQL数据库", "用 sql 数 据 库 数据 据库", "用 sql 数据 据库"),
            ("😀 ?", "", ""),
        ] {
            assert_eq!(Folded::new(text).document_terms().join(" "), document);
            assert_eq!(Folded::new(text).query_terms().join(" "), query);
        }
    }

    #[test]
    fn text_is_the_values_without_their_names() {
        assert_eq!(text_of(Some(r#"{"a":["x\ny",2,null],"b":"\ud83d"}"#)), "x\ny\n2\n\u{FFFD}");
        assert_eq!(text_of(Some("not JSON")), "");
    }
}
