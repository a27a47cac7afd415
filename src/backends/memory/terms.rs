//! The text of a record, and the terms by which a full-text search finds it.

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::text::folding::fold;
use crate::text::start_within;
use crate::text::words::{self, Role};
use crate::value::{Value, json};

/// Longer words are told apart by their beginning alone.
const MAX_TERM_BYTES: usize = 256;
/// Enough for the words that make up most of any text.
const MAX_KNOWN_STEMS: usize = 50_000;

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

/// Each comes once.
pub fn of_query(query: &str) -> Vec<String> {
    let mut terms = IndexSet::<String>::new();
    split(query, Role::Query, |word| terms.extend([words::stem(word).into()]));
    terms.into_iter().collect()
}

/// Turns documents into terms. It remembers stems, as finding one takes longer than all the rest.
#[derive(Default)]
pub struct Tokenizer {
    stems: HashMap<String, String>,
}

impl Tokenizer {
    /// The terms, each followed by a space, and how many they are.
    pub fn terms(&mut self, text: &str) -> (String, u32) {
        let (mut terms, mut count) = (String::with_capacity(text.len() + 1), 0);
        split(text, Role::Document, |word| {
            if !words::may_be_english(word) {
                terms.push_str(word);
            } else if let Some(stem) = self.stems.get(word) {
                terms.push_str(stem);
            } else {
                let stem = words::stem(word);
                terms.push_str(&stem);
                if self.stems.len() < MAX_KNOWN_STEMS {
                    self.stems.insert(word.into(), stem.into());
                }
            }
            terms.push(' ');
            count += 1;
        });
        (terms, count)
    }
}

fn split(text: &str, role: Role, mut visit: impl FnMut(&str)) {
    let in_word = |character| words::is_letter_or_number(character) || words::is_mark(character);
    words::split(&fold(text), role, in_word, |word| {
        visit(start_within(word, MAX_TERM_BYTES));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_folded_and_stemmed_and_keep_their_marks() {
        let text = "CAFÉS, cafés: हिन्दी";
        assert_eq!(Tokenizer::default().terms(text), ("cafe cafe हिन्दी ".into(), 3));
        assert_eq!(of_query(text), ["cafe", "हिन्दी"]);
    }

    #[test]
    fn text_is_the_values_without_their_names() {
        assert_eq!(text_of(Some(r#"{"a":["x\ny",2,null],"b":"\ud83d"}"#)), "x\ny\n2\n\u{FFFD}");
        assert_eq!(text_of(Some("not JSON")), "");
    }
}
