//! Where each member of a JSON or YAML document is written.

use crate::value::Text;

/// Both count from 1, as editors do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub const START: Position = Position { line: 1, column: 1 };

/// An entry of a mapping, or an element of a list, whose key is its index.
pub struct Member {
    /// The members of the root have depth 0.
    pub depth: usize,
    pub key: Text,
    pub key_at: Position,
    pub value_at: Position,
}

/// The members as they are written, so each comes before its own.
#[derive(Default)]
pub struct Outline(pub Vec<Member>);

impl Outline {
    /// Where the value at `path` is written, or its key. For a value that is missing, this is the
    /// key of the nearest one around it.
    pub fn position(&self, path: &[Text], of_key: bool) -> Position {
        let (mut inside, mut nearest) = (self.0.as_slice(), START);
        for (depth, key) in path.iter().enumerate() {
            // Of two members with one key, a reader keeps the last.
            let found = inside.iter().rposition(|it| it.depth == depth && it.key == *key);
            let Some((member, after)) = found.and_then(|at| inside[at..].split_first()) else {
                break;
            };
            let is_last = depth + 1 == path.len();
            nearest = if is_last && !of_key { member.value_at } else { member.key_at };
            inside = &after[..after.iter().take_while(|it| it.depth > depth).count()];
        }
        nearest
    }
}

/// Turns ascending byte offsets into positions, in one pass over the text.
pub struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, position: START }
    }

    pub fn advance_to(&mut self, offset: usize) -> Position {
        let Position { line, column } = &mut self.position;
        for (at, character) in self.text[self.offset..offset].char_indices() {
            match character {
                '\r' if self.text[self.offset + at..].starts_with("\r\n") => {}
                '\r' | '\n' => (*line, *column) = (*line + 1, 1),
                _ => *column += character.len_utf16(),
            }
        }
        self.offset = offset;
        self.position
    }
}
