//! The in-memory store: entries expire, and when it is full the least recently used one goes.

use std::collections::BTreeSet;

use hashlink::LinkedHashMap;

use super::{Write, capacity, conflict, ttl_ms};
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::context::rank::sortable;
use crate::workers::context::scope::ContextScope;

pub struct MemoryStore {
    ttl_ms: f64,
    max_entries: u64,
    /// The least recently used first.
    entries: LinkedHashMap<ContextScope, Entry>,
    /// The same entries, the first to expire first.
    expiries: BTreeSet<(i64, ContextScope)>,
}

struct Entry {
    version: Text,
    stored: Value,
    expiry: i64,
}

impl MemoryStore {
    pub fn new(options: &Value) -> Result<Self> {
        let [ttl, max_entries] = options.fields(["ttlMs", "maxEntries"])?;
        Ok(Self {
            ttl_ms: ttl_ms(&ttl, "Invalid Context ttlMs")? as f64,
            max_entries: capacity(&max_entries, 1000, "Invalid Context maxEntries")?,
            entries: LinkedHashMap::new(),
            expiries: BTreeSet::new(),
        })
    }

    pub fn get(&mut self, scope: &ContextScope, now: f64) -> Option<Value> {
        self.discard_expired(now);
        self.entries.to_back(scope).map(|entry| entry.stored.clone())
    }

    pub fn compare_and_set(&mut self, write: Write, now: f64) -> Result<Value> {
        let Write { scope, expected, version, stored, .. } = write;
        self.discard_expired(now);
        if self.entries.get(&scope).map(|entry| &entry.version) != expected.as_ref() {
            return Err(conflict());
        }
        self.remove(scope.clone());
        if self.entries.len() as u64 >= self.max_entries
            && let Some((unused, _)) = self.entries.front()
        {
            self.remove(unused.clone());
        }
        let expiry = sortable(now + self.ttl_ms);
        self.expiries.insert((expiry, scope.clone()));
        self.entries.insert(scope, Entry { version, stored: stored.clone(), expiry });
        Ok(stored)
    }

    fn discard_expired(&mut self, now: f64) {
        while let Some((expiry, scope)) = self.expiries.first()
            && *expiry <= sortable(now)
        {
            self.remove(scope.clone());
        }
    }

    fn remove(&mut self, scope: ContextScope) {
        if let Some(entry) = self.entries.remove(&scope) {
            self.expiries.remove(&(entry.expiry, scope));
        }
    }
}
