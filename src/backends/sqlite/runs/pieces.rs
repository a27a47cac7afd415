//! Cutting JSON text into pieces that are named by their content, and joining them again.
//!
//! Each long string, array or object becomes a piece, so it is stored once wherever it turns up.
//! One that is longer still is cut where its own bytes say so. An edit then moves no distant cut,
//! and a list that grows shares all but its end with its earlier self.

use std::collections::HashMap;

use memchr::{memchr, memchr2};
use sha2::{Digest, Sha256};

pub type Hash = [u8; 20];

/// Begins a reference, and cannot occur in JSON text.
const MARK: u8 = 1;
const REFERENCE_BYTES: usize = 1 + size_of::<Hash>();
/// Text up to this long stays where it is.
const INLINE_BYTES: usize = 256;
const MAX_PIECE_BYTES: usize = 2000;
/// Past [`INLINE_BYTES`], one position in two to the power of this is a cut.
const CUT_BITS: u32 = 9;
/// More than any value that the core accepts.
const MAX_JOINED_BYTES: usize = 1 << 30;

/// Bodies by hash.
#[derive(Default)]
pub struct Pieces(pub HashMap<Hash, Vec<u8>>);

impl Pieces {
    /// Gives `json` with references in place of its long parts, and keeps those.
    pub fn cut(&mut self, json: &[u8]) -> Vec<u8> {
        let (mut text, mut open) = (Vec::new(), Vec::new());
        let mut rest = json;
        while let Some(&first) = rest.first() {
            let length = if first == b'"' { string_length(rest) } else { 1 };
            let ended = match first {
                b'"' => Some(text.len()),
                b']' | b'}' => open.pop(),
                b'[' | b'{' => {
                    open.push(text.len());
                    None
                }
                _ => None,
            };
            text.extend_from_slice(&rest[..length]);
            rest = &rest[length..];
            if let Some(start) = ended.filter(|start| text.len() - start > INLINE_BYTES) {
                let reference = self.fold(text.split_off(start));
                text.extend(reference);
            }
        }
        text
    }

    /// Turns `text` into a tree of pieces, and gives the reference to its root.
    fn fold(&mut self, mut text: Vec<u8>) -> Vec<u8> {
        while text.len() > REFERENCE_BYTES {
            let (mut references, mut rest) = (Vec::new(), &text[..]);
            while !rest.is_empty() {
                let body;
                (body, rest) = rest.split_at(first_cut(rest));
                let hash = hash_of(body);
                self.0.entry(hash).or_insert_with(|| body.to_vec());
                references.push(MARK);
                references.extend(hash);
            }
            text = references;
        }
        text
    }

    /// Undoes [`Pieces::cut`]. `None` if a piece is missing.
    pub fn join(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut json, mut unread) = (Vec::new(), vec![text]);
        while let Some(text) = unread.pop() {
            let (literal, reference) = next_reference(text);
            json.extend_from_slice(literal);
            if let Some((hash, rest)) = reference {
                unread.extend([rest, self.0.get(hash)?]);
            }
            if json.len() > MAX_JOINED_BYTES {
                return None;
            }
        }
        Some(json)
    }
}

pub fn hash_of(body: &[u8]) -> Hash {
    let digest = Sha256::digest(body);
    std::array::from_fn(|at| digest[at])
}

/// The pieces that `text` itself refers to, with repeats.
pub fn references(mut text: &[u8]) -> impl Iterator<Item = Hash> {
    std::iter::from_fn(move || {
        let hash;
        (hash, text) = next_reference(text).1?;
        Some(*hash)
    })
}

/// What comes before the first reference, then its hash and what follows it.
fn next_reference(text: &[u8]) -> (&[u8], Option<(&Hash, &[u8])>) {
    let found = memchr(MARK, text).and_then(|at| Some((at, text[at + 1..].split_first_chunk()?)));
    found.map_or((text, None), |(at, reference)| (&text[..at], Some(reference)))
}

/// The length of the string that `json` begins with, quotes included.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

/// Cuts by a rolling hash, which forgets a byte after 64 more. A reference is never cut.
fn first_cut(text: &[u8]) -> usize {
    let (mut at, mut rolling) = (0, 0u64);
    while at < text.len().min(MAX_PIECE_BYTES) {
        let is_reference = text[at] == MARK;
        at += if is_reference { REFERENCE_BYTES } else { 1 };
        // A reference counts as much as its bytes would, and so decides by itself.
        let (bits, byte) = (if is_reference { 4 } else { CUT_BITS }, u64::from(text[at - 1]) + 1);
        let kept = if is_reference { 0 } else { rolling << 1 };
        rolling = kept.wrapping_add(byte.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        if at >= INLINE_BYTES && rolling >> (u64::BITS - bits) == 0 {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<i32>().prop_map(Value::from),
            "[\\x00-\\x02\"\\\\\\[\\]{}aé😀]{0,700}".prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 200, 20, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..20).prop_map(Value::from),
                prop::collection::vec((".{0,300}", inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn joining_undoes_cutting(value in any_json()) {
            let (json, mut pieces) = (value.to_string().into_bytes(), Pieces::default());
            let text = pieces.cut(&json);
            prop_assert!(text.len() <= INLINE_BYTES);
            prop_assert_eq!(pieces.join(&text), Some(json));
        }
    }

    #[test]
    fn text_inside_other_text_is_mostly_shared() {
        let mut random = fastrand::Rng::with_seed(7);
        let long: String = (0..100_000).map(|_| random.alphanumeric()).collect();
        let mut pieces = Pieces::default();
        for number in 0..20 {
            let prompt = format!("{}{long}", "Part ".repeat(number));
            pieces.cut(json!({ "prompt": prompt }).to_string().as_bytes());
        }
        // Each opening changes a piece of text, and the references that lead to it.
        let stored: usize = pieces.0.values().map(Vec::len).sum();
        assert!(stored < long.len() + 20 * 2 * MAX_PIECE_BYTES, "{stored} bytes are stored");
    }
}
