//! A Message's id is a hash of it, yet a second "yes" is a new turn. So each repeat gets an id of
//! its own: the hash, a colon, and a number from 2 up.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::item_info::ItemInfo;
use super::list::{Item, List};
use crate::error::Result;
use crate::value::{Text, Value};

pub const PREFIX: &str = "message";
const HASH_LENGTH: usize = 64;

/// The id of the Message's first occurrence, if `id` is one that LOAD gives a Message.
pub fn first_id(id: &str) -> Option<&str> {
    let hash = id.strip_prefix(PREFIX)?.strip_prefix(':')?.get(..HASH_LENGTH)?;
    hash.bytes().all(|it| it.is_ascii_hexdigit()).then(|| &id[..PREFIX.len() + 1 + HASH_LENGTH])
}

/// The ids that Messages have so far.
#[derive(Default)]
pub struct MessageIds {
    taken: HashSet<Text>,
    /// By first id, the number of the last repeat, so that none is tried twice.
    last_numbers: HashMap<Text, usize>,
}

impl MessageIds {
    pub fn note(&mut self, id: &Text) {
        if first_id(id).is_some() {
            self.taken.insert(id.clone());
        }
    }

    /// The item of a Message, with an id that no other has.
    pub fn distinguish(&mut self, item: Value) -> Result<Value> {
        let id = item.get("id")?.to_js_string()?;
        if self.taken.insert(id.clone()) {
            return Ok(item);
        }
        let first = first_id(&id).unwrap_or(&id);
        let number = self.last_numbers.entry(first.into()).or_insert(1);
        loop {
            *number += 1;
            let id = Text::from(format!("{first}:{number}"));
            if self.taken.insert(id.clone()) {
                return item.spread(&object! { "id" => id });
            }
        }
    }
}

/// Gives a new id to each of `added` that is a Message which `kept` has already, word for word.
/// Replacing that would change nothing, and lose a turn.
pub fn distinguish_repeats<'a>(
    kept: impl Iterator<Item = Item<'a>>,
    added: &'a List,
) -> Result<Vec<(usize, Rc<ItemInfo>, Value)>> {
    let is_message = |item: &Item| first_id(&item.id).is_some();
    let added: Vec<_> = added.iter().filter(is_message).collect();
    if added.is_empty() {
        return Ok(Vec::new());
    }
    let mut earlier: HashMap<_, _> =
        kept.filter(is_message).map(|it| (&it.info().id, it)).collect();
    let added_ids: HashSet<_> = added.iter().map(|item| &item.id).collect();
    // This is the whole conversation over again, and none of it is a new turn.
    if earlier.len() > 1 && earlier.keys().all(|id| added_ids.contains(id)) {
        return Ok(Vec::new());
    }
    let mut ids = MessageIds::default();
    earlier.keys().chain(&added_ids).for_each(|id| ids.note(id));
    let mut repeats = Vec::new();
    for item in &added {
        let Some(original) = earlier.insert(&item.info().id, *item) else { continue };
        let value = item.value()?.snapshot()?;
        // An instruction that is given twice is still one instruction.
        let is_turn = value.get("metadata")?.get("role")? != "system".into();
        if is_turn && original.value()?.deep_equals(&value)? {
            let made = ids.distinguish(value)?;
            repeats.push((item.index, Rc::new(ItemInfo::of(&made)?), made));
        }
    }
    Ok(repeats)
}
