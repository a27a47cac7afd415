//! Items that share a `callId` are kept or dropped as one group. Any other item is a group of one.

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::errors::invalid_output;
use super::item_info::ItemInfo;
use super::list::{Item, List};
use crate::error::Result;

/// Items, reordered so that each group is together where its first member stood.
pub struct Groups<'a>(Vec<Item<'a>>);

impl<'a> Groups<'a> {
    pub fn of(items: impl IntoIterator<Item = Item<'a>>) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        if items.iter().any(|item| item.metadata.call_id.is_some()) {
            let mut firsts = HashMap::new();
            let mut placed: Vec<_> = (items.iter().enumerate())
                .map(|(position, &item)| match &item.info().metadata.call_id {
                    Some(call_id) => (*firsts.entry(call_id).or_insert(position), item),
                    None => (position, item),
                })
                .collect();
            placed.sort_by_key(|&(first, _)| first);
            items = placed.into_iter().map(|(_, item)| item).collect();
        }
        Self(items)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Item<'a>]> {
        self.0.chunk_by(|left, right| {
            left.metadata.call_id.is_some() && left.metadata.call_id == right.metadata.call_id
        })
    }
}

/// One protected member protects its group.
#[inline]
pub fn is_protected(group: &[Item]) -> bool {
    group.iter().any(|item| item.metadata.is_protected)
}

/// Tells of any item of `list` whether `test` holds for a member of its group.
pub fn any_member(list: &List, test: impl Fn(&ItemInfo) -> bool) -> impl Fn(&Item) -> bool {
    let call_id = |item: Item| item.metadata.call_id.clone().filter(|_| test(&item));
    let marked: HashSet<_> = list.iter().filter_map(call_id).collect();
    move |item| match &item.metadata.call_id {
        Some(call_id) => marked.contains(call_id),
        None => test(item),
    }
}

/// What an injected strategy returned, by id.
pub type Returned<'a> = HashMap<&'a str, Item<'a>>;

/// Fails if only a part of `group` was returned, or none of it although it is `required`.
pub fn check_whole(group: &[Item], returned: &Returned, required: bool) -> Result<()> {
    let present = group.iter().filter(|item| returned.contains_key(&*item.id)).count();
    if present == group.len() || (present == 0 && !required) {
        return Ok(());
    }
    Err(invalid_output("Provider removed protected Context or split a correlated tool group"))
}

/// Fails if a member of `group` was returned in another form.
pub fn check_unchanged(group: &[Item], returned: &Returned) -> Result<()> {
    for original in group {
        if let Some(other) = returned.get(&*original.id)
            && !Rc::ptr_eq(original.info(), other.info())
            && !original.value()?.deep_equals(&other.value()?)?
        {
            return Err(invalid_output("Provider changed a protected Context item"));
        }
    }
    Ok(())
}
