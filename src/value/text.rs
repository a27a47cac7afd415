//! A JavaScript string that Rust can treat as a `str`.
//!
//! JavaScript strings may hold lone surrogates and Rust's may not. So the last 2,048 private-use
//! characters, U+10F800 to U+10FFFF, each *stand in* for one surrogate, and a real character of
//! that range is kept as the stand-ins of its two halves. The mapping loses nothing, and
//! `format!`, searching and slicing work as usual. Text from or for the outside world (a socket, a
//! file, a hash) goes through [`Text::from_utf8`] and [`Text::to_utf8`].

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use ecow::EcoString;

const FIRST_STAND_IN: u32 = 0x10_F800;
const FIRST_SURROGATE: u32 = 0xD800;
/// Every stand-in begins with this byte in UTF-8, and almost nothing else does.
pub(super) const STAND_IN_LEAD: u8 = 0xF4;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text(EcoString);

impl Text {
    pub fn from_utf16(units: &[u16]) -> Self {
        if units.iter().fold(0, |bits, unit| bits | unit) < 0x80 {
            return Self::from_ascii_units(units);
        }
        let (mut text, mut units) = (String::with_capacity(units.len() * 3), units);
        while !units.is_empty() {
            let (ascii, rest) = units.split_at(run_length(units, |&unit| unit < 0x80));
            let (other, rest) = rest.split_at(run_length(rest, |&unit| unit >= 0x80));
            narrow(ascii, |chunk| text.push_str(chunk));
            push_utf16(&mut text, other);
            units = rest;
        }
        text.into()
    }

    fn from_ascii_units(units: &[u16]) -> Self {
        let mut text = EcoString::with_capacity(units.len());
        narrow(units, |chunk| text.push_str(chunk));
        Self(text)
    }

    /// Takes in text from outside JavaScript.
    pub fn from_utf8(text: &str) -> Self {
        if !text.as_bytes().contains(&STAND_IN_LEAD) {
            return text.into();
        }
        Self::from_utf16(&text.encode_utf16().collect::<Vec<_>>())
    }

    /// Bytes cross to and from the host as a string with one character for each.
    pub fn from_latin1(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) if text.is_ascii() => text.into(),
            _ => bytes.iter().copied().map(char::from).collect::<String>().into(),
        }
    }

    pub fn to_latin1(&self) -> Vec<u8> {
        if self.is_ascii() {
            self.as_bytes().to_vec()
        } else {
            self.chars().map(|it| it as u8).collect()
        }
    }

    /// The text as Node.js would write it out: a lone surrogate becomes U+FFFD.
    pub fn to_utf8(&self) -> Cow<'_, str> {
        if !self.as_bytes().contains(&STAND_IN_LEAD) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(String::from_utf16_lossy(&utf16(self).collect::<Vec<_>>()))
    }

    /// Whether it has no lone surrogate, so that [`Text::to_utf8`] loses nothing.
    pub fn is_well_formed(&self) -> bool {
        char::decode_utf16(self.utf16()).all(|it| it.is_ok())
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn utf16(&self) -> impl Iterator<Item = u16> {
        utf16(self)
    }

    /// All the code units of the inside of a `Text`, with runs of ASCII widened at once.
    pub fn units_of(mut text: &str) -> Vec<u16> {
        let mut units = Vec::with_capacity(text.len());
        while !text.is_empty() {
            let (ascii, rest) = text.split_at(run_length(text.as_bytes(), u8::is_ascii));
            let (other, rest) = rest.split_at(run_length(rest.as_bytes(), |it| !it.is_ascii()));
            units.extend(ascii.bytes().map(u16::from));
            units.extend(utf16(other));
            text = rest;
        }
        units
    }

    /// JavaScript's `length`.
    pub fn utf16_len(&self) -> usize {
        if self.is_ascii() { self.len() } else { self.utf16().count() }
    }

    /// JavaScript's `trim()`, which differs from Rust's on U+0085 and U+FEFF.
    pub fn trimmed(&self) -> &str {
        self.trim_matches(Self::is_space)
    }

    /// Whether nothing is left after `trim()`.
    pub fn is_blank(&self) -> bool {
        self.chars().all(Self::is_space)
    }

    /// JavaScript's `\s`.
    pub fn is_space(character: char) -> bool {
        character == '\u{FEFF}' || (character.is_whitespace() && character != '\u{85}')
    }
}

fn run_length<T>(all: &[T], belongs: impl Fn(&T) -> bool) -> usize {
    all.iter().position(|it| !belongs(it)).unwrap_or(all.len())
}

/// Gives `take` the text of code units that are all ASCII, a chunk at a time.
fn narrow(units: &[u16], mut take: impl FnMut(&str)) {
    let mut narrowed = [0; 128];
    for chunk in units.chunks(narrowed.len()) {
        narrowed.iter_mut().zip(chunk).for_each(|(byte, &unit)| *byte = unit as u8);
        take(str::from_utf8(&narrowed[..chunk.len()]).unwrap_or_default());
    }
}

pub(super) fn utf16(text: &str) -> impl Iterator<Item = u16> {
    text.chars().flat_map(|character| {
        let mut units = [0; 2];
        let count = match (character as u32).checked_sub(FIRST_STAND_IN) {
            Some(offset) => {
                units[0] = (FIRST_SURROGATE + offset) as u16;
                1
            }
            None => character.encode_utf16(&mut units).len(),
        };
        units.into_iter().take(count)
    })
}

pub(super) fn push_utf16(text: &mut String, units: &[u16]) {
    let stand_in = |unit: u16| char::from_u32(FIRST_STAND_IN + u32::from(unit) - FIRST_SURROGATE);
    for decoded in char::decode_utf16(units.iter().copied()) {
        match decoded {
            Ok(character) if (character as u32) < FIRST_STAND_IN => text.push(character),
            Ok(character) => {
                text.extend(character.encode_utf16(&mut [0; 2]).iter().flat_map(|&u| stand_in(u)));
            }
            Err(lone) => text.extend(stand_in(lone.unpaired_surrogate())),
        }
    }
}

/// Orders by UTF-16 code unit, as JavaScript's `sort()` does.
impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        // UTF-8 bytes sort the same way, except among characters from U+E000 on.
        match self.bytes().zip(other.bytes()).find(|(left, right)| left != right) {
            None => self.len().cmp(&other.len()),
            Some((left, right)) if left.min(right) < 0x80 => left.cmp(&right),
            Some(_) => self.utf16().cmp(other.utf16()),
        }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

/// For hash maps only: a `BTreeMap` would be misled, as `str` sorts differently.
impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::Text;

    fn units() -> impl Strategy<Value = Vec<u16>> {
        let unit = prop_oneof![0x20..0x80u16, 0xDBF0..0xDC10u16, 0xDFF0..0xE010u16, any::<u16>()];
        prop::collection::vec(unit, 0..80)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_utf16_survives_and_sorts_by_code_unit(left in units(), right in units()) {
            let text = Text::from_utf16(&left);
            prop_assert_eq!(text.utf16().collect::<Vec<_>>(), left.clone());
            prop_assert_eq!(Text::units_of(&text), left.clone());
            prop_assert_eq!(text.utf16_len(), left.len());
            prop_assert_eq!(text.to_utf8(), String::from_utf16_lossy(&left));
            prop_assert_eq!(text.cmp(&Text::from_utf16(&right)), left.cmp(&right));
        }
    }

    #[test]
    fn a_real_character_from_the_stand_in_range_is_kept() {
        let text = Text::from_utf8("a\u{10FFFD}");
        assert_eq!(text.utf16().collect::<Vec<_>>(), [0x61, 0xDBFF, 0xDFFD]);
        assert_eq!(text.to_utf8(), "a\u{10FFFD}");
    }
}
