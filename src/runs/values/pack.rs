//! Packing values. What was packed before is known by its address, and is not read again.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::{INLINE_BYTES, MARK, Weight, address_of, name_of, reference_to, text_of};
use crate::runs::storage::PieceName;
use crate::value::{Object, Text, Value};

const REFERENCE_BYTES: usize = 36;
const SCALAR_BYTES: usize = 8;
/// A slice of members has at least this many bytes, and on average twice as many.
const SLICE_BYTES: usize = 512;
/// Likewise for a slice of a string.
const TEXT_SLICE_BYTES: usize = 1024;
/// No slice is longer than this many times the least.
const LONGEST_SLICE: usize = 8;
/// On average, so many references to slices are gathered in a piece of their own.
const GROUP_SIZE: u64 = 8;

/// An element of an array, or a field of an object.
type Member = (Option<Text>, Value);

#[derive(Default)]
pub struct Packer {
    /// By address: a value, kept so that its address stays its own, and the reference to it.
    wholes: FxHashMap<usize, (Value, Value)>,
    /// By the identity of their first: members that make a slice, and the reference to that.
    slices: FxHashMap<u64, (Vec<Member>, Value)>,
    weight: Weight,
    stored: FxHashSet<PieceName>,
    new: Vec<(PieceName, String)>,
}

impl Packer {
    pub fn pack(&mut self, value: &Value) -> Value {
        if self.weight.is_excessive() {
            self.wholes.clear();
            self.slices.clear();
        }
        self.value(value).0
    }

    /// The pieces that were made since the last call, and must be stored with what refers to them.
    pub fn take_new(&mut self) -> impl Iterator<Item = (PieceName, String)> {
        self.new.drain(..)
    }

    /// Gives about how many bytes it takes, too.
    fn value(&mut self, value: &Value) -> (Value, usize) {
        if let Some(left) = room_after(value, INLINE_BYTES) {
            return (value.clone(), INLINE_BYTES - left);
        }
        let address = address_of(value);
        if let Some((_, reference)) = address.and_then(|it| self.wholes.get(&it)) {
            return (reference.clone(), REFERENCE_BYTES);
        }
        let (packed, bytes) = match value {
            Value::String(text) => (self.text(text), text.len()),
            Value::Array(items) => self.members(items.len(), |at| (None, &items[at])),
            Value::Object(object) => {
                let fields = object.iter().as_slice();
                self.members(fields.len(), |at| (Some(&fields[at].0), &fields[at].1))
            }
            _ => unreachable!("a scalar has room"),
        };
        let Some(address) = address.filter(|_| bytes > INLINE_BYTES) else {
            return (packed, bytes);
        };
        let reference = self.piece(&packed);
        self.wholes.insert(address, (value.clone(), reference.clone()));
        (reference, REFERENCE_BYTES)
    }

    fn text(&mut self, text: &str) -> Value {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(cut) = first_cut(rest) {
            parts.push(self.piece(&escaped(&rest[..cut])));
            rest = &rest[cut..];
        }
        self.join(parts, escaped(rest))
    }

    fn members<'v>(
        &mut self,
        count: usize,
        member: impl Fn(usize) -> (Option<&'v Text>, &'v Value),
    ) -> (Value, usize) {
        self.weight.bytes += count * size_of::<Member>();
        let (mut parts, mut open, mut bytes, mut at) = (Vec::new(), Vec::new(), 0, 0);
        // The last member always stays open, so that a list is cut alike when it has grown.
        while at < count {
            if open.is_empty()
                && let Some((known, reference)) = self.slices.get(&identity(member(at)))
                && at + known.len() < count
                && known.iter().zip(at..).all(|(known, at)| is_same(known, member(at)))
            {
                parts.push(reference.clone());
                at += known.len();
                continue;
            }
            let (key, value) = member(at);
            let (packed, size) = self.value(value);
            let size = size + key.map_or(1, |key| key.len() + 4);
            (bytes, at) = (bytes + size, at + 1);
            let is_cut = || content_hash(key, &packed) % (SLICE_BYTES as u64) < size as u64;
            let is_cut = bytes >= SLICE_BYTES && (bytes >= LONGEST_SLICE * SLICE_BYTES || is_cut());
            open.push((key.cloned(), packed));
            if is_cut && at < count {
                let first = at - open.len();
                let reference = self.piece(&container(std::mem::take(&mut open)));
                let known = (first..at).map(&member).map(|(key, it)| (key.cloned(), it.clone()));
                self.slices.insert(identity(member(first)), (known.collect(), reference.clone()));
                parts.push(reference);
                bytes = 0;
            }
        }
        let bytes = if parts.is_empty() { bytes } else { usize::MAX };
        (self.join(parts, container(open)), bytes)
    }

    /// `parts` are references. They are gathered in a tree, of which growth changes only the root.
    fn join(&mut self, mut parts: Vec<Value>, last: Value) -> Value {
        if parts.is_empty() {
            return last;
        }
        let mut levels = vec![vec![last]];
        while parts.len() > GROUP_SIZE as usize {
            let (mut groups, mut open) = (Vec::new(), vec![Value::from(MARK)]);
            for part in parts {
                let is_cut = open.len() > 1 && content_hash(None, &part).is_multiple_of(GROUP_SIZE);
                open.push(part);
                if is_cut || open.len() > LONGEST_SLICE * GROUP_SIZE as usize {
                    let group = std::mem::replace(&mut open, vec![MARK.into()]);
                    groups.push(self.piece(&group.into()));
                }
            }
            levels.push(open.split_off(1));
            parts = groups;
        }
        [MARK.into()].into_iter().chain(parts).chain(levels.into_iter().rev().flatten()).collect()
    }

    fn piece(&mut self, packed: &Value) -> Value {
        let text = text_of(packed);
        let name = name_of(&text);
        self.weight.bytes += text.len();
        if self.stored.insert(name) {
            self.new.push((name, text));
        }
        reference_to(name)
    }
}

/// What is left of `room` after a value that is stored as it is; nothing for any other.
fn room_after(value: &Value, room: usize) -> Option<usize> {
    match value {
        Value::String(text) if text.starts_with(MARK) => None,
        Value::String(text) => room.checked_sub(text.len() + 2),
        Value::Array(items) => {
            items.iter().try_fold(room.checked_sub(2)?, |room, item| room_after(item, room))
        }
        Value::Object(object) => object.iter().try_fold(room.checked_sub(2)?, |room, (key, it)| {
            room_after(it, room.checked_sub(key.len() + 4)?)
        }),
        _ => room.checked_sub(SCALAR_BYTES),
    }
}

fn escaped(text: &str) -> Value {
    if text.starts_with(MARK) { format!("{MARK}{text}").into() } else { text.into() }
}

/// There is at least one member.
fn container(members: Vec<Member>) -> Value {
    if members[0].0.is_none() {
        return members.into_iter().map(|(_, value)| value).collect();
    }
    let fields = members.into_iter().map(|(key, value)| (key.unwrap_or_default(), value));
    Object::from_distinct(fields.collect()).into()
}

/// Cuts by a rolling hash, which forgets a byte after 64 more. Nothing if the text ends before.
fn first_cut(text: &str) -> Option<usize> {
    let mut rolling = 0u64;
    for (at, &byte) in text.as_bytes().iter().enumerate().skip(TEXT_SLICE_BYTES) {
        rolling = (rolling << 1).wrapping_add(scrambled(byte.into()));
        let is_cut = rolling < u64::MAX / TEXT_SLICE_BYTES as u64;
        if (is_cut || at >= LONGEST_SLICE * TEXT_SLICE_BYTES) && text.is_char_boundary(at) {
            return Some(at);
        }
    }
    None
}

fn scrambled(number: u64) -> u64 {
    number.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn is_same((known_key, known): &Member, (key, value): (Option<&Text>, &Value)) -> bool {
    known_key.as_ref() == key
        && address_of(value).map_or_else(|| known == value, |it| address_of(known) == Some(it))
}

fn identity((key, value): (Option<&Text>, &Value)) -> u64 {
    address_of(value).map_or_else(|| content_hash(key, value), |it| content_hash(key, &it.into()))
}

/// For a packed value, which is short. It decides only where to cut, so it need not be stable.
fn content_hash(key: Option<&Text>, value: &Value) -> u64 {
    fn add(value: &Value, hasher: &mut FxHasher) {
        match value {
            Value::String(text) => text.hash(hasher),
            Value::Number(number) => number.to_bits().hash(hasher),
            Value::Array(items) => items.iter().for_each(|item| add(item, hasher)),
            Value::Object(object) => object.values().for_each(|field| add(field, hasher)),
            _ => value.is_truthy().hash(hasher),
        }
    }
    let mut hasher = FxHasher::default();
    key.hash(&mut hasher);
    add(value, &mut hasher);
    scrambled(hasher.finish()) >> 32
}
