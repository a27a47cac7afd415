//! Lists of items on their way in, and Contexts on their way out.

use std::ops::Deref;
use std::rc::Rc;

use foldhash::{HashSet, HashSetExt};

use super::cache::{self, ContextInfo};
use super::elements::{Element, read_elements};
use super::host::ContextHost;
use super::item_info::ItemInfo;
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::Value;

/// Frozen items that JavaScript holds, with the info on each.
#[derive(Default)]
pub struct List {
    /// The frozen array, or a Context that we handed out.
    copies: Value,
    infos: ContextInfo,
    /// Where an item was made here, from a Message say, it stands in for the copy at its index.
    made: Vec<Option<Value>>,
    /// Its number, if it was found in the cache.
    number: Option<i64>,
}

impl List {
    pub fn new(copies: Value, infos: Vec<Rc<ItemInfo>>, made: Vec<Option<Value>>) -> Self {
        Self { copies, infos: infos.into(), made, number: None }
    }

    /// Validates an array of items, whose ids may repeat.
    pub fn of_items(host: &ContextHost, array: &Value, path: Path) -> Result<Self> {
        validate::array(array, path)?;
        Self::read(host, array, |index, element| {
            element.into_info(|item| validate::item(item, path.index(index)))
        })
    }

    /// Reads items as they are. They must not reach [`hand_out`], which vouches for them.
    pub fn unchecked(host: &ContextHost, array: &Value) -> Result<Self> {
        validate::array(array, Path::Root("context.items"))?;
        Self::read(host, array, |_, element| element.into_info(|_| Ok(())))
    }

    /// Validates a Context, unless it is one that we handed out.
    pub fn of_context(host: &ContextHost, context: &Value, path: Path) -> Result<Self> {
        validate::object(context, path)?;
        let number = host.number(context)?.filter(|&number| number > 0);
        if let Some(infos) = number.and_then(cache::context) {
            return Ok(Self { copies: context.clone(), infos, made: Vec::new(), number });
        }

        let (items, items_path) = (context.get("items")?, path.field("items"));
        validate::array(&items, items_path)?;
        let mut ids = HashSet::new();
        let list = Self::read(host, &items, |index, element| {
            let info = element.into_info(|item| validate::item(item, items_path.index(index)))?;
            if !ids.insert(info.id.clone()) {
                return Err(path.error(format_args!("contains duplicate item id: {}", info.id)));
            }
            Ok(info)
        })?;
        if number.is_none() {
            return Ok(list);
        }
        // The Context is ours, but it had left the cache.
        host.register(context, cache::keep(list.infos.clone()))?;
        Ok(Self { copies: context.clone(), ..list })
    }

    fn read(
        host: &ContextHost,
        array: &Value,
        info_of: impl FnMut(usize, Element) -> Result<Rc<ItemInfo>>,
    ) -> Result<Self> {
        let (copies, infos) = read_elements(host, array, info_of)?;
        Ok(Self::new(copies, infos, Vec::new()))
    }

    /// Puts items that were made here in the places of others.
    pub fn replace(&mut self, replacements: Vec<(usize, Rc<ItemInfo>, Value)>) {
        for (index, info, item) in replacements {
            self.made.resize(self.infos.len(), None);
            (Rc::make_mut(&mut self.infos)[index], self.made[index]) = (info, Some(item));
        }
    }

    /// Tells that a newer Context has taken this one's place in a store.
    pub fn retire(self) {
        self.number.into_iter().for_each(cache::retire);
    }

    pub fn len(&self) -> usize {
        self.infos.len()
    }

    pub fn item(&self, index: usize) -> Item<'_> {
        Item { list: self, index }
    }

    pub fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.len()).map(|index| self.item(index))
    }

    /// These items as a frozen Context. Their ids must differ.
    pub fn to_context(&self, host: &ContextHost) -> Result<Value> {
        if self.copies.is_object() {
            return Ok(self.copies.clone());
        }
        hand_out(host, &self.iter().collect::<Vec<_>>())
    }
}

/// An item of a [`List`].
#[derive(Clone, Copy)]
pub struct Item<'a> {
    list: &'a List,
    pub index: usize,
}

impl<'a> Item<'a> {
    #[inline]
    pub fn info(self) -> &'a Rc<ItemInfo> {
        &self.list.infos[self.index]
    }

    /// The item itself, for a service to look at.
    pub fn value(self) -> Result<Value> {
        let (copies, index) = (&self.list.copies, self.index.to_string().into());
        match self.made() {
            Some(made) => Ok(made.clone()),
            None if copies.is_object() => copies.own_path(&["items".into(), index]),
            None => copies.get(&index),
        }
    }

    #[inline]
    fn made(self) -> Option<&'a Value> {
        self.list.made.get(self.index)?.as_ref()
    }

    /// Whether `next` is the copy right after this one in the same array.
    #[inline]
    fn runs_into(&self, next: &Self) -> bool {
        std::ptr::eq(self.list, next.list)
            && self.index + 1 == next.index
            && self.made().or(next.made()).is_none()
    }
}

impl Deref for Item<'_> {
    type Target = ItemInfo;

    #[inline]
    fn deref(&self) -> &ItemInfo {
        self.info()
    }
}

/// Has JavaScript build a frozen Context of valid items with distinct ids, and caches its info.
pub fn hand_out(host: &ContextHost, items: &[Item]) -> Result<Value> {
    let mut pieces = Vec::new();
    for run in items.chunk_by(Item::runs_into) {
        pieces.extend(match run[0].made() {
            Some(made) => [made.clone(), Value::Undefined, Value::Undefined],
            None => [run[0].list.copies.clone(), run[0].index.into(), run.len().into()],
        });
    }
    let numbers = (items.iter().all(|item| item.is_plain))
        .then(|| cache::keep(items.iter().map(|item| item.info().clone()).collect()));
    host.assemble(items.len(), pieces, numbers)
}
