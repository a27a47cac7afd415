//! Lists of items on their way in, and Contexts on their way out.

use std::ops::Deref;
use std::rc::Rc;

use foldhash::{HashSet, HashSetExt};

use super::elements::{Element, read_elements};
use super::facts::Facts;
use super::shelf::Shelf;
use super::twins::{self, Twin};
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::Value;

/// Frozen items that JavaScript holds, with the facts of each.
#[derive(Default)]
pub struct List {
    copies: Value,
    facts: Twin,
    /// Where an item was made here, from a Message say, it stands in for the copy at its index.
    made: Vec<Option<Value>>,
    /// The Context with exactly these items, if it is one that we handed out.
    context: Option<Value>,
}

impl List {
    pub fn new(copies: Value, facts: Vec<Rc<Facts>>, made: Vec<Option<Value>>) -> Self {
        Self { copies, facts: facts.into(), made, context: None }
    }

    /// Validates an array of items, whose ids may repeat.
    pub fn of_items(shelf: &Shelf, array: &Value, path: Path) -> Result<Self> {
        validate::array(array, path)?;
        Self::read(shelf, array, |index, element| {
            element.into_facts(|item| validate::item(item, path.index(index)))
        })
    }

    /// Reads items as they are. They must not reach [`hand_out`], which vouches for them.
    pub fn unchecked(shelf: &Shelf, array: &Value) -> Result<Self> {
        validate::array(array, Path::Root("context.items"))?;
        Self::read(shelf, array, |_, element| element.into_facts(|_| Ok(())))
    }

    /// Validates a Context, unless it is one that we handed out.
    pub fn of_context(shelf: &Shelf, context: &Value, path: Path) -> Result<Self> {
        validate::object(context, path)?;
        let number = shelf.number(context)?.filter(|&number| number > 0);
        let (items, items_path) = (context.get("items")?, path.field("items"));
        let ours = number.map(|_| context.clone());
        if let Some(facts) = number.and_then(twins::context) {
            return Ok(Self { copies: items, facts, made: Vec::new(), context: ours });
        }

        validate::array(&items, items_path)?;
        let mut ids = HashSet::new();
        let list = Self::read(shelf, &items, |index, element| {
            let facts = element.into_facts(|item| validate::item(item, items_path.index(index)))?;
            if !ids.insert(facts.id.clone()) {
                return Err(path.error(format_args!("contains duplicate item id: {}", facts.id)));
            }
            Ok(facts)
        })?;
        if ours.is_some() {
            shelf.register(context, twins::keep(list.facts.clone()))?;
        }
        Ok(Self { context: ours, ..list })
    }

    fn read(
        shelf: &Shelf,
        array: &Value,
        facts: impl FnMut(usize, Element) -> Result<Rc<Facts>>,
    ) -> Result<Self> {
        let (copies, facts) = read_elements(shelf, array, facts)?;
        Ok(Self::new(copies, facts, Vec::new()))
    }

    pub fn len(&self) -> usize {
        self.facts.len()
    }

    pub fn item(&self, index: usize) -> Item<'_> {
        Item { list: self, index }
    }

    pub fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.len()).map(|index| self.item(index))
    }

    /// These items as a frozen Context. Their ids must differ.
    pub fn to_context(&self, shelf: &Shelf) -> Result<Value> {
        match &self.context {
            Some(context) => Ok(context.clone()),
            None => hand_out(shelf, &self.iter().collect::<Vec<_>>()),
        }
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
    pub fn facts(self) -> &'a Rc<Facts> {
        &self.list.facts[self.index]
    }

    /// The item itself, for a service to look at.
    pub fn value(self) -> Result<Value> {
        match self.made() {
            Some(made) => Ok(made.clone()),
            None => self.list.copies.get(&self.index.to_string()),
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
    type Target = Facts;

    #[inline]
    fn deref(&self) -> &Facts {
        self.facts()
    }
}

/// Has JavaScript build a frozen Context of valid items with distinct ids, and keeps its twin.
pub fn hand_out(shelf: &Shelf, items: &[Item]) -> Result<Value> {
    let piece = |run: &[Item]| match run[0].made() {
        Some(made) => made.clone(),
        None => array![&run[0].list.copies, run[0].index, run.len()],
    };
    let numbers = (items.iter().all(|item| item.is_plain))
        .then(|| twins::keep(items.iter().map(|item| item.facts().clone()).collect()));
    shelf.assemble(items.len(), items.chunk_by(Item::runs_into).map(piece).collect(), numbers)
}
