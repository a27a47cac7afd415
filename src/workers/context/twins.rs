//! The facts of the Contexts that were handed out, kept for when those come back.
//!
//! JavaScript maps each such Context to a positive number, and its items to negative
//! ones. Nothing tells us when it collects them, so this is a cache: it is bounded, the least
//! recently used twin goes first, and a miss only means reading the object again. Numbers are
//! never reused.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::facts::Facts;

const MAX_TWINS: usize = 4096;
const MAX_WEIGHT: usize = 64 << 20;

thread_local! {
    // An environment lives on one thread, and facts hold nothing of its own.
    static TWINS: RefCell<Twins> = RefCell::default();
    /// Apart from the twins, since dropping one of those is what removes an item.
    static ITEMS: RefCell<Items> = RefCell::default();
}

/// The facts of a Context's items, in order. Successive Contexts share most of them.
pub type Twin = Rc<[Rc<Facts>]>;

/// An item's number and weight, once a twin had it. It is known for as long as its facts live.
#[derive(Default)]
pub struct Registration(Cell<Option<(i64, usize)>>);

impl Drop for Registration {
    fn drop(&mut self) {
        let Some((number, weight)) = self.0.get() else { return };
        // A thread that ends may drop the table before the twins.
        let _gone = ITEMS.try_with(|items| {
            let items = &mut *items.borrow_mut();
            items.facts.remove(&number);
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

pub fn context(number: i64) -> Option<Twin> {
    TWINS.with_borrow_mut(|twins| twins.contexts.to_back(&number).cloned())
}

pub fn item(number: i64) -> Option<Rc<Facts>> {
    ITEMS.with_borrow(|items| items.facts.get(&number)?.upgrade())
}

/// Caches the twin of a valid Context of plain data.
pub fn keep(twin: Twin) -> Numbers {
    let items = ITEMS.with_borrow_mut(|items| items.register(&twin));
    Numbers { context: TWINS.with_borrow_mut(|twins| twins.keep(twin)), items }
}

/// Drops a twin that is unlikely to be asked for again, so that it pushes out no other.
pub fn retire(number: i64) {
    TWINS.with_borrow_mut(|twins| {
        twins.weight -= twins.contexts.remove(&number).map_or(0, |twin| size_of_val(&*twin));
    });
}

#[derive(Default)]
struct Items {
    facts: FxHashMap<i64, Weak<Facts>>,
    weight: usize,
    last_number: i64,
}

impl Items {
    fn register(&mut self, twin: &Twin) -> Vec<[i64; 2]> {
        let mut numbered = Vec::new();
        for (position, facts) in (0..).zip(twin.iter()) {
            if facts.registration.0.get().is_none() {
                self.last_number -= 1;
                self.weight += facts.weight();
                self.facts.insert(self.last_number, Rc::downgrade(facts));
                facts.registration.0.set(Some((self.last_number, facts.weight())));
                numbered.push([position, self.last_number]);
            }
        }
        numbered
    }
}

#[derive(Default)]
struct Twins {
    contexts: LinkedHashMap<i64, Twin, FxBuildHasher>,
    /// Without that of the items.
    weight: usize,
    last_number: i64,
}

impl Twins {
    fn keep(&mut self, twin: Twin) -> i64 {
        self.last_number += 1;
        self.weight += size_of_val(&*twin);
        self.contexts.insert(self.last_number, twin);
        while (self.contexts.len() > MAX_TWINS || self.total_weight() > MAX_WEIGHT)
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

    fn facts(length: usize) -> Rc<Facts> {
        Rc::new(Facts::of(&object! { "id" => "a", "content" => "x".repeat(length) }).unwrap())
    }

    #[test]
    fn an_item_is_known_until_its_last_twin_is_evicted() {
        let shared = facts(1);
        let first = keep([shared.clone()].into());
        let second = keep([facts(1), shared].into());
        let [[_, number]] = first.items[..] else { panic!("one new item") };
        assert_eq!(second.items.len(), 1);

        (0..MAX_TWINS - 1).for_each(|_| drop(keep([].into())));
        assert!(context(first.context).is_none() && item(number).is_some());
        keep([].into());
        assert!(item(number).is_none());
        assert_eq!(TWINS.with_borrow(Twins::total_weight), 0);
    }

    #[test]
    fn a_retired_twin_leaves_only_the_items_that_another_has() {
        let shared = facts(1);
        let old = keep([facts(1), shared.clone()].into());
        let new = keep([shared].into());
        retire(old.context);
        let is_known = |&[_, number]: &[i64; 2]| item(number).is_some();
        assert_eq!(old.items.iter().map(is_known).collect::<Vec<_>>(), [false, true]);
        retire(old.context);
        retire(new.context);
        assert_eq!(TWINS.with_borrow(Twins::total_weight), 0);
    }

    #[test]
    fn weight_evicts_the_least_recently_used() {
        let heavy = || keep([facts(MAX_WEIGHT / 8)].into()).context;
        let (used, unused) = (heavy(), heavy());
        context(used);
        heavy();
        assert!(context(used).is_some() && context(unused).is_none());
    }
}
