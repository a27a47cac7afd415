//! Items that share a `callId` are kept or dropped as one group, and so is a model's turn with the
//! results of its calls. Any other item is a group of one.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::errors::invalid_output;
use super::item_info::ItemInfo;
use super::list::{Item, List};
use super::pairing::Pairing;
use crate::error::Result;

/// Items, reordered so that each group is together where its first member stood.
pub struct Groups<'a> {
    items: Vec<Item<'a>>,
    /// For each item, where the first member of its group stood. Empty if each is by itself.
    firsts: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    CallId(&'a str),
    Turn(usize),
}

impl<'a> Groups<'a> {
    /// The groups that a host made, by giving items one `callId`.
    pub fn by_call_id(items: impl IntoIterator<Item = Item<'a>>) -> Self {
        Self::of(items, &Pairing::default())
    }

    pub fn of(items: impl IntoIterator<Item = Item<'a>>, pairing: &Pairing) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        if pairing.is_empty() && items.iter().all(|item| item.metadata.call_id.is_none()) {
            return Self { items, firsts: Vec::new() };
        }
        // Each position points to an earlier one of its group, or to itself.
        let mut earlier: Vec<_> = (0..items.len()).collect();
        let mut seen = HashMap::default();
        for (position, item) in items.iter().enumerate() {
            let call_id = item.info().metadata.call_id.as_deref().map(Link::CallId);
            for link in call_id.into_iter().chain(pairing.turn_of(item).map(Link::Turn)) {
                let other = *seen.entry(link).or_insert(position);
                let [one, other] = [position, other].map(|it| first_member(&mut earlier, it));
                earlier[one.max(other)] = one.min(other);
            }
        }
        let place = |(position, item)| (first_member(&mut earlier, position), item);
        let mut placed: Vec<_> = items.into_iter().enumerate().map(place).collect();
        placed.sort_by_key(|&(first, _)| first);
        let (firsts, items) = placed.into_iter().unzip();
        Self { items, firsts }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Item<'a>]> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let length = self.firsts.get(start).map_or(1, |first| {
                self.firsts[start..].iter().take_while(|other| *other == first).count()
            });
            start += length;
            self.items.get(start - length..start)
        })
    }

    pub fn into_items(self) -> Vec<Item<'a>> {
        self.items
    }
}

fn first_member(earlier: &mut [usize], mut position: usize) -> usize {
    while earlier[position] != position {
        // Skipping a step keeps the way short for the next search.
        earlier[position] = earlier[earlier[position]];
        position = earlier[position];
    }
    position
}

/// One protected member protects its group.
#[inline]
pub fn is_protected(group: &[Item]) -> bool {
    group.iter().any(|item| item.metadata.is_protected)
}

/// Tells of any item of `list` whether `test` holds for a member of its group.
pub fn any_member<T: Fn(&ItemInfo) -> bool>(
    list: &List,
    pairing: &Pairing,
    test: T,
) -> impl Fn(&Item) -> bool + use<T> {
    let groups = Groups::of(list.iter().filter(|item| item.metadata.is_linked()), pairing);
    let marked = groups.iter().filter(|group| group.iter().any(|item| test(item)));
    let marked: HashSet<_> = marked.flatten().map(|item| item.index).collect();
    move |item| test(item) || (!marked.is_empty() && marked.contains(&item.index))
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
