//! Handing the host values that share parts. Crossing would write each part out wherever it occurs,
//! and the calls of a long conversation would then take memory with the square of their number.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::address_of;
use crate::error::Result;
use crate::value::{Object, Value};

pub struct Sharing<'a> {
    /// Any value of the host's.
    anchor: &'a Value,
    /// By address: a value, kept so that its address stays its own, and the host's copy of it.
    held: FxHashMap<usize, (Value, Value)>,
}

impl<'a> Sharing<'a> {
    pub fn with(anchor: &'a Value) -> Self {
        Self { anchor, held: FxHashMap::default() }
    }

    /// The same value, in which each part that may occur again is one that the host holds.
    pub fn share(&mut self, value: &Value) -> Result<Value> {
        // They are listed first, since the host must not be called from the depths of a recursion.
        let mut parts = Vec::new();
        self.list_shared(value, &mut FxHashSet::default(), &mut parts);
        for (address, part) in parts {
            let held = self.anchor.adopt(self.with_held_parts(part))?;
            self.held.insert(address, (part.clone(), held));
        }
        Ok(self.with_held_parts(value))
    }

    /// Each comes after those within it.
    fn list_shared<'v>(
        &self,
        value: &'v Value,
        seen: &mut FxHashSet<usize>,
        parts: &mut Vec<(usize, &'v Value)>,
    ) {
        let is_new = |address: &usize| !self.held.contains_key(address) && seen.insert(*address);
        let Some(address) = address_of(value).filter(is_new) else { return };
        let is_shared = match value {
            Value::Array(items) => {
                items.iter().for_each(|item| self.list_shared(item, seen, parts));
                Rc::strong_count(items) > 1
            }
            Value::Object(object) => {
                object.values().for_each(|field| self.list_shared(field, seen, parts));
                Rc::strong_count(object) > 1
            }
            _ => true,
        };
        parts.extend(is_shared.then_some((address, value)));
    }

    fn with_held_parts(&self, value: &Value) -> Value {
        match (address_of(value).and_then(|it| self.held.get(&it)), value) {
            (Some((_, held)), _) => held.clone(),
            (_, Value::Array(items)) => items.iter().map(|it| self.with_held_parts(it)).collect(),
            (_, Value::Object(object)) => {
                let fields = object.iter().map(|(key, it)| (key.clone(), self.with_held_parts(it)));
                Object::from_distinct(fields.collect()).into()
            }
            _ => value.clone(),
        }
    }
}
