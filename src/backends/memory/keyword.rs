//! The test of the `keyword` search: is the query a part of the content, once both are folded?
//!
//! The content counts as its JSON text, property names included, but with its strings as they were
//! written. An escape such as `\n` is matched only by a query that spells it out.

use memchr::memchr;
use memchr::memmem::Finder;

use crate::text::folding::{fold, fold_into};
use crate::value::{Value, json};

pub struct Keyword {
    finder: Finder<'static>,
    has_backslash: bool,
    /// Reused from one record to the next.
    folded: String,
}

impl Keyword {
    pub fn new(query: &str) -> Self {
        let finder = Finder::new(&fold(query)).into_owned();
        Self { finder, has_backslash: query.contains('\\'), folded: String::new() }
    }

    pub fn is_in(&mut self, content: &str) -> bool {
        let Some(unescaped) = unescaped(content) else { return self.is_part_of(content) };
        self.is_part_of(&unescaped) || self.has_backslash && self.is_part_of(content)
    }

    fn is_part_of(&mut self, text: &str) -> bool {
        fold_into(text, &mut self.folded);
        self.finder.find(self.folded.as_bytes()).is_some()
    }
}

/// The text that holds every folded query which is in `content` and has no backslash.
pub fn folded(content: &str) -> String {
    fold(unescaped(content).as_deref().unwrap_or(content))
}

/// Nothing if `content` has no escape.
fn unescaped(content: &str) -> Option<String> {
    let value = memchr(b'\\', content.as_bytes()).and_then(|_| json::parse_stored(content))?;
    let mut unescaped = String::with_capacity(content.len());
    write_unescaped(&value, &mut unescaped);
    Some(unescaped)
}

fn write_unescaped(value: &Value, text: &mut String) {
    let comma = |position| if position > 0 { "," } else { "" };
    match value {
        Value::String(string) => text.extend(["\"", &string.to_utf8(), "\""]),
        Value::Array(items) => {
            text.push('[');
            for (position, item) in items.iter().enumerate() {
                text.push_str(comma(position));
                write_unescaped(item, text);
            }
            text.push(']');
        }
        Value::Object(object) => {
            text.push('{');
            for (position, (name, item)) in object.iter().enumerate() {
                text.extend([comma(position), "\"", &name.to_utf8(), "\":"]);
                write_unescaped(item, text);
            }
            text.push('}');
        }
        scalar => text.push_str(&scalar.to_js_string().unwrap_or_default()),
    }
}
