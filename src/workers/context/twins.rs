//! The facts of the Contexts that were handed out, kept for when those come back.
//!
//! JavaScript maps each such Context to a positive number, and its items to negative
//! ones. Nothing tells us when it collects them, so this is a cache: it is bounded, the least
//! recently used twin goes first, and a miss only means reading the object again. Numbers are
//! never reused.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::facts::Facts;

const MAX_TWINS: usize = 4096;
const MAX_WEIGHT: usize = 64 << 20;

thread_local! {
    // An environment lives on one thread, and facts hold nothing of its own.
    static TWINS: RefCell<Twins> = RefCell::default();
}

/// The facts of a Context's items, in order. Successive Contexts share most of them.
pub type Twin = Rc<[Rc<Facts>]>;

/// An item's standing in the cache.
#[derive(Default)]
pub struct Registration {
    number: Cell<i64>,
    /// How many cached twins have the item. Its number is known for as long as any does.
    twins: Cell<u32>,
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
    TWINS.with_borrow(|twins| twins.items.get(&number).cloned())
}

/// Caches the twin of a valid Context of plain data.
pub fn keep(twin: Twin) -> Numbers {
    TWINS.with_borrow_mut(|twins| twins.keep(twin))
}

#[derive(Default)]
struct Twins {
    contexts: LinkedHashMap<i64, Twin, FxBuildHasher>,
    items: FxHashMap<i64, Rc<Facts>>,
    weight: usize,
    last_number: i64,
}

impl Twins {
    fn keep(&mut self, twin: Twin) -> Numbers {
        let mut items = Vec::new();
        for (position, facts) in (0..).zip(twin.iter()) {
            let Registration { number, twins } = &facts.registration;
            if twins.replace(twins.get() + 1) == 0 {
                self.weight += facts.weight();
                number.set(-self.next_number());
                items.push([position, number.get()]);
                self.items.insert(number.get(), facts.clone());
            }
        }
        let context = self.next_number();
        self.weight += size_of_val(&*twin);
        self.contexts.insert(context, twin);
        while (self.contexts.len() > MAX_TWINS || self.weight > MAX_WEIGHT)
            && let Some((_, oldest)) = self.contexts.pop_front()
        {
            self.forget(&oldest);
        }
        Numbers { context, items }
    }

    fn forget(&mut self, twin: &Twin) {
        self.weight -= size_of_val(&**twin);
        for facts in twin.iter() {
            let Registration { number, twins } = &facts.registration;
            if twins.replace(twins.get() - 1) == 1 {
                self.items.remove(&number.get());
                self.weight -= facts.weight();
            }
        }
    }

    fn next_number(&mut self) -> i64 {
        self.last_number += 1;
        self.last_number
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
        assert_eq!(TWINS.with_borrow(|twins| twins.weight), 0);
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
