//! The Context that LOAD or UPDATE is putting together, under the policy's rules for new items.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};

use super::errors::coded;
use super::item_info::ItemInfo;
use super::policy::{Duplicate, Policy};
use crate::error::Result;
use crate::value::Text;

/// `T` stands for an item.
pub struct Draft<'a, T> {
    items: Vec<T>,
    positions: HashMap<Text, usize>,
    policy: &'a Policy,
}

impl<'a, T> Draft<'a, T> {
    pub fn new(policy: &'a Policy, capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), positions: HashMap::new(), policy }
    }

    /// Appends an item whose id no other will have.
    pub fn push_unique(&mut self, item: T) {
        self.items.push(item);
    }

    pub fn put(&mut self, info: &ItemInfo, item: T) -> Result<()> {
        info.check_inline(self.policy)?;
        match self.positions.entry(info.id.clone()) {
            Entry::Vacant(position) => {
                position.insert(self.items.len());
                self.items.push(item);
            }
            Entry::Occupied(position) if replaces(self.policy, &info.id)? => {
                self.items[*position.get()] = item;
            }
            Entry::Occupied(_) => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<T>> {
        let (count, limit) = (self.items.len(), self.policy.max_items);
        if count > limit {
            let problem = format!("Context contains {count} items; limit is {limit}");
            return Err(coded("ITEM_LIMIT_EXCEEDED", problem));
        }
        Ok(self.items)
    }
}

/// Whether a newcomer takes the place of the item that already has its id.
pub fn replaces(policy: &Policy, id: &str) -> Result<bool> {
    match policy.duplicate {
        Duplicate::Replace => Ok(true),
        Duplicate::KeepFirst => Ok(false),
        Duplicate::Reject => Err(coded("DUPLICATE_ITEM", format!("Duplicate Context item: {id}"))),
    }
}
