//! A bounded table with expiry, indexed so that no operation scans it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use hashlink::LinkedHashMap;

use crate::value::Text;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub namespace: Text,
    pub scope: Text,
    pub name: Text,
}

/// Entries that can be removed together.
#[derive(PartialEq, Eq, Hash)]
pub enum Group {
    Only(Key),
    Tag(Text),
    Namespace(Text),
}

pub struct Table<V> {
    capacity: usize,
    /// The least recently used comes first.
    entries: LinkedHashMap<Rc<Key>, Entry<V>>,
    by_expiry: BTreeMap<(i64, u64), Rc<Key>>,
    by_group: HashMap<Group, HashSet<Rc<Key>>>,
    writes: u64,
}

struct Entry<V> {
    value: V,
    tags: Vec<Text>,
    expiry: f64,
    number: u64,
}

impl<V> Entry<V> {
    fn has_expired(&self, now: f64) -> bool {
        now >= self.expiry
    }

    /// An integer that sorts as the expiry does (the mapping of `f64::total_cmp`), made unique.
    fn expiry_rank(&self) -> (i64, u64) {
        let bits = self.expiry.to_bits() as i64;
        (if bits < 0 { bits ^ i64::MAX } else { bits }, self.number)
    }

    fn groups(&self, key: &Key) -> impl Iterator<Item = Group> {
        self.tags.iter().cloned().map(Group::Tag).chain([Group::Namespace(key.namespace.clone())])
    }
}

impl<V> Table<V> {
    pub fn new(capacity: usize) -> Self {
        let (entries, by_expiry, by_group) = Default::default();
        Self { capacity, entries, by_expiry, by_group, writes: 0 }
    }

    /// A hit becomes the most recently used entry.
    pub fn get(&mut self, key: &Key, now: f64) -> Option<&V> {
        if self.entries.get(key)?.has_expired(now) {
            self.remove(key);
        }
        Some(&self.entries.to_back(key)?.value)
    }

    /// Replaces the entry under `key`. One that has expired already is not stored.
    pub fn insert(&mut self, key: Key, value: V, tags: Vec<Text>, expiry: f64, now: f64) {
        self.remove(&key);
        self.writes += 1;
        let entry = Entry { value, tags, expiry, number: self.writes };
        if entry.has_expired(now) {
            return;
        }
        if self.entries.len() == self.capacity {
            self.evict(now);
        }
        let key = Rc::new(key);
        self.by_expiry.insert(entry.expiry_rank(), key.clone());
        for group in entry.groups(&key) {
            self.by_group.entry(group).or_default().insert(key.clone());
        }
        self.entries.insert(key, entry);
    }

    /// Gives how many of the removed entries had not expired.
    pub fn remove_group(&mut self, group: &Group, now: f64) -> usize {
        let keys = match group {
            Group::Only(key) => HashSet::from([Rc::new(key.clone())]),
            _ => self.by_group.remove(group).unwrap_or_default(),
        };
        keys.iter().filter_map(|key| self.remove(key)).filter(|it| !it.has_expired(now)).count()
    }

    /// Frees one place: that of an expired entry if there is any, else the least recently used.
    fn evict(&mut self, now: f64) {
        let expired =
            self.by_expiry.values().next().filter(|it| self.entries[*it].has_expired(now));
        if let Some(key) = expired.or(self.entries.keys().next()).cloned() {
            self.remove(&key);
        }
    }

    fn remove(&mut self, key: &Key) -> Option<Entry<V>> {
        let entry = self.entries.remove(key)?;
        self.by_expiry.remove(&entry.expiry_rank());
        for group in entry.groups(key) {
            let members = self.by_group.get_mut(&group);
            if members.is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.by_group.remove(&group);
            }
        }
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_index_outgrows_the_entries() {
        let mut table = Table::new(2);
        for number in 0..10 {
            let name = Text::from(number.to_string());
            let key = Key { namespace: name.clone(), scope: "s".into(), name: name.clone() };
            table.insert(key.clone(), (), vec![name.clone(), name, "all".into()], 5.0, 0.0);
            assert!(table.get(&key, 0.0).is_some());
        }
        assert_eq!((table.entries.len(), table.by_expiry.len(), table.by_group.len()), (2, 2, 5));
        assert_eq!(table.remove_group(&Group::Tag("all".into()), 0.0), 2);
        assert_eq!((table.entries.len(), table.by_expiry.len(), table.by_group.len()), (0, 0, 0));
    }
}
