//! What was read of the Contexts that were handed out, kept for when those come back.
//!
//! JavaScript maps each such Context to a positive number, and its items to negative
//! ones. Nothing tells us when it collects them, so this is a cache: it is bounded, the least
//! recently used Context goes first, and a miss only means reading the object again. Numbers are
//! never reused.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::item_info::ItemInfo;

const MAX_CONTEXTS: usize = 4096;
const MAX_WEIGHT: usize = 64 << 20;

thread_local! {
    // An environment lives on one thread, and an `ItemInfo` holds nothing of its own.
    static CONTEXTS: RefCell<ContextCache> = RefCell::default();
    /// Apart from the Contexts, since dropping one of those is what removes an item.
    static ITEMS: RefCell<ItemCache> = RefCell::default();
}

/// The info on each item of a Context, in order. Successive Contexts share most of it.
pub type ContextInfo = Rc<[Rc<ItemInfo>]>;

/// An item's number and weight, once a cached Context had it. It is known while its info lives.
#[derive(Default)]
pub struct Registration(Cell<Option<(i64, usize)>>);

impl Drop for Registration {
    fn drop(&mut self) {
        let Some((number, weight)) = self.0.get() else { return };
        // A thread that ends may drop the table before the Contexts.
        let _gone = ITEMS.try_with(|items| {
            let items = &mut *items.borrow_mut();
            items.infos.remove(&number);
            items.weight -= weight;
        });
    }
}

/// What JavaScript is to remember of a Context that was just cached.
pub struct Numbers {
    pub context: i64,
    /// The position and number of each item that the cache did not know yet.
    pub items: Vec<[i64; 2]>,
}

pub fn context(number: i64) -> Option<ContextInfo> {
    CONTEXTS.with_borrow_mut(|cache| cache.contexts.to_back(&number).cloned())
}

pub fn item(number: i64) -> Option<Rc<ItemInfo>> {
    ITEMS.with_borrow(|items| items.infos.get(&number)?.upgrade())
}

/// Caches the info on a valid Context of plain data.
pub fn keep(infos: ContextInfo) -> Numbers {
    let items = ITEMS.with_borrow_mut(|items| items.register(&infos));
    Numbers { context: CONTEXTS.with_borrow_mut(|cache| cache.keep(infos)), items }
}

/// Drops a Context that is unlikely to be asked for again, so that it pushes out no other.
pub fn retire(number: i64) {
    CONTEXTS.with_borrow_mut(|cache| {
        cache.weight -= cache.contexts.remove(&number).map_or(0, |infos| size_of_val(&*infos));
    });
}

#[derive(Default)]
struct ItemCache {
    infos: FxHashMap<i64, Weak<ItemInfo>>,
    weight: usize,
    last_number: i64,
}

impl ItemCache {
    fn register(&mut self, infos: &ContextInfo) -> Vec<[i64; 2]> {
        let mut numbered = Vec::new();
        for (position, info) in (0..).zip(infos.iter()) {
            if info.registration.0.get().is_none() {
                self.last_number -= 1;
                self.weight += info.weight();
                self.infos.insert(self.last_number, Rc::downgrade(info));
                info.registration.0.set(Some((self.last_number, info.weight())));
                numbered.push([position, self.last_number]);
            }
        }
        numbered
    }
}

#[derive(Default)]
struct ContextCache {
    contexts: LinkedHashMap<i64, ContextInfo, FxBuildHasher>,
    /// Without that of the items.
    weight: usize,
    last_number: i64,
}

impl ContextCache {
    fn keep(&mut self, infos: ContextInfo) -> i64 {
        self.last_number += 1;
        self.weight += size_of_val(&*infos);
        self.contexts.insert(self.last_number, infos);
        while (self.contexts.len() > MAX_CONTEXTS || self.total_weight() > MAX_WEIGHT)
            && let Some((_, oldest)) = self.contexts.pop_front()
        {
            self.weight -= size_of_val(&*oldest);
        }
        self.last_number
    }

    fn total_weight(&self) -> usize {
        self.weight + ITEMS.with_borrow(|items| items.weight)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info(length: usize) -> Rc<ItemInfo> {
        Rc::new(ItemInfo::of(&object! { "id" => "a", "content" => "x".repeat(length) }).unwrap())
    }

    #[test]
    fn an_item_is_known_until_its_last_context_is_evicted() {
        let shared = info(1);
        let first = keep([shared.clone()].into());
        let second = keep([info(1), shared].into());
        let [[_, number]] = first.items[..] else { panic!("one new item") };
        assert_eq!(second.items.len(), 1);

        (0..MAX_CONTEXTS - 1).for_each(|_| drop(keep([].into())));
        assert!(context(first.context).is_none() && item(number).is_some());
        keep([].into());
        assert!(item(number).is_none());
        assert_eq!(CONTEXTS.with_borrow(ContextCache::total_weight), 0);
    }

    #[test]
    fn a_retired_context_leaves_only_the_items_that_another_has() {
        let shared = info(1);
        let old = keep([info(1), shared.clone()].into());
        let new = keep([shared].into());
        retire(old.context);
        let is_known = |&[_, number]: &[i64; 2]| item(number).is_some();
        assert_eq!(old.items.iter().map(is_known).collect::<Vec<_>>(), [false, true]);
        retire(old.context);
        retire(new.context);
        assert_eq!(CONTEXTS.with_borrow(ContextCache::total_weight), 0);
    }

    #[test]
    fn weight_evicts_the_least_recently_used() {
        let heavy = || keep([info(MAX_WEIGHT / 8)].into()).context;
        let (used, unused) = (heavy(), heavy());
        context(used);
        heavy();
        assert!(context(used).is_some() && context(unused).is_none());
    }
}
