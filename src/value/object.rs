//! The properties of an object, in JavaScript's order.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;

use super::{Text, Value};

/// Up to this many keys, scanning beats hashing.
const SCANNED_KEYS: usize = 16;

/// Keys keep their order of insertion. Becoming a [`Value`] moves array indices to the front, in
/// ascending order, as JavaScript does.
#[derive(Clone, Default)]
pub struct Object {
    entries: Vec<(Text, Value)>,
    /// Built by the first look-up in a large object.
    positions: OnceCell<Box<Positions>>,
}

type Positions = HashMap<Text, usize>;

impl Object {
    /// Takes entries whose keys are known to differ.
    pub fn from_distinct(entries: Vec<(Text, Value)>) -> Self {
        Self { entries, positions: OnceCell::new() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|position| &self.entries[position].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|position| &mut self.entries[position].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Value>) {
        let (key, value) = (key.into(), value.into());
        if let Some(present) = self.get_mut(&key) {
            *present = value;
            return;
        }
        if let Some(positions) = self.positions.get_mut() {
            positions.insert(key.clone(), self.entries.len());
        }
        self.entries.push((key, value));
    }

    /// Inserts nothing for `None` or `undefined`.
    pub fn insert_defined(&mut self, key: impl Into<Text>, value: impl Into<Value>) {
        let value = value.into();
        if value.is_defined() {
            self.insert(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let position = self.position(key)?;
        self.positions.take();
        Some(self.entries.remove(position).1)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Text, Value)> {
        self.entries.iter()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.entries.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.iter().map(|(_, value)| value)
    }

    fn position(&self, key: &str) -> Option<usize> {
        if self.entries.len() <= SCANNED_KEYS {
            return self.keys().position(|candidate| candidate == key);
        }
        let index = || Box::new(self.keys().cloned().zip(0..).collect());
        self.positions.get_or_init(index).get(key).copied()
    }

    pub(super) fn restore_key_order(&mut self) {
        let rank = |(key, _): &(Text, Value)| array_index(key).unwrap_or(u32::MAX);
        if !self.entries.is_sorted_by_key(rank) {
            self.entries.sort_by_cached_key(rank);
            self.positions.take();
        }
    }
}

/// The index that `key` spells, if it is in canonical form: `"1"` is, `"01"` and `"+1"` are not.
pub(super) fn array_index(key: &str) -> Option<u32> {
    match key.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => key.parse().ok().filter(|&index| index < u32::MAX),
        _ => None,
    }
}

/// Key order does not count.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: Into<Text>, V: Into<Value>> Extend<(K, V)> for Object {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut object = Self::default();
        object.extend(entries);
        object
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter().map(|(key, value)| (key, value))).finish()
    }
}
