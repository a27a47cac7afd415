//! Calls that wait for a slot, under `routing: { whenFull: "wait" }`.
//!
//! A call waits only while some available Worker could serve it. The oldest goes first, except that
//! nested calls go ahead of the others, since their callers hold slots meanwhile.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::router::{NodeId, Router, WorkerId};

/// Names a call from its request until it ends. Tickets are never reused.
pub type Ticket = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Demand {
    pub node: NodeId,
    pub pinned: Option<WorkerId>,
}

/// Why a call cannot even wait. Shared with JavaScript.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    NoWorker,
    Full,
    /// Every slot that the call could get is held by a call that in turn waits for it.
    Deadlock,
}

pub struct Queue {
    max_waiting: usize,
    calls: FxHashMap<Ticket, Call>,
    /// Calls that want the same are served in order, so only the head of each line matters.
    lines: FxHashMap<Demand, BTreeSet<Turn>>,
    waiting: usize,
    last_ticket: Ticket,
}

/// Whether the call is not nested, and its ticket.
type Turn = (bool, Ticket);

struct Call {
    demand: Demand,
    /// The call whose handler made this one.
    parent: Option<Ticket>,
    /// `None` while it waits.
    worker: Option<WorkerId>,
}

impl Demand {
    fn admits(self, worker: WorkerId) -> bool {
        self.pinned.is_none_or(|pinned| pinned == worker)
    }

    fn candidates(self, router: &Router) -> impl Iterator<Item = WorkerId> {
        router.available(self.node).filter(move |&worker| self.admits(worker))
    }
}

impl Queue {
    pub fn new(max_waiting: usize) -> Self {
        Self {
            max_waiting,
            calls: FxHashMap::default(),
            lines: FxHashMap::default(),
            waiting: 0,
            last_ticket: 0,
        }
    }

    /// Takes a slot for a call, or else puts it in line.
    pub fn request(
        &mut self,
        router: &mut Router,
        demand: Demand,
        parent: Option<Ticket>,
    ) -> Result<(Ticket, Option<WorkerId>), Refusal> {
        let worker = router.take(demand.node, |worker| demand.admits(worker));
        if worker.is_none() && demand.candidates(router).next().is_none() {
            return Err(Refusal::NoWorker);
        }
        if worker.is_none() && self.waiting >= self.max_waiting {
            return Err(Refusal::Full);
        }
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.calls.insert(ticket, Call { demand, parent, worker });
        if worker.is_none() {
            self.lines.entry(demand).or_default().insert((parent.is_none(), ticket));
            self.waiting += 1;
            if self.is_deadlocked(router, ticket) {
                self.leave(ticket);
                return Err(Refusal::Deadlock);
            }
        }
        Ok((ticket, worker))
    }

    /// Forgets a call that has ended, or that gives up waiting.
    pub fn leave(&mut self, ticket: Ticket) {
        self.step_out(ticket);
        self.calls.remove(&ticket);
    }

    /// The next call whose wait is over: with the Worker on which it now has a slot, or with none
    /// if no Worker is left for it.
    pub fn advance(&mut self, router: &mut Router) -> Option<(Ticket, Option<WorkerId>)> {
        let is_due = |demand: &Demand| {
            let mut candidates = demand.candidates(router).peekable();
            candidates.peek().is_none() || candidates.any(|worker| router.free_slots(worker) > 0)
        };
        let heads = self.lines.iter().filter(|(demand, _)| is_due(demand));
        let next = heads
            .filter_map(|(demand, line)| Some((demand, line.first()?)))
            .min_by_key(|(_, turn)| **turn);
        let Some((&demand, &(_, ticket))) = next else {
            let stranded = router.has_shrunk.then(|| self.stranded(router)).flatten();
            router.has_shrunk = stranded.is_some();
            self.step_out(stranded?);
            return Some((stranded?, None));
        };
        self.step_out(ticket);
        let worker = router.take(demand.node, |worker| demand.admits(worker));
        self.calls.get_mut(&ticket)?.worker = worker;
        Some((ticket, worker))
    }

    /// A nested call that is deadlocked, now that a Worker for which it could wait has gone.
    fn stranded(&self, router: &Router) -> Option<Ticket> {
        let full: FxHashSet<WorkerId> = router.full().collect();
        let blocks = |&it: &Ticket| self.callers(it).any(|(_, worker)| full.contains(&worker));
        // Calls that want the same are stuck together, so one of them answers for its line.
        let lines = self.lines.values();
        lines
            .filter_map(|line| line.range(..(true, 0)).map(|&(_, it)| it).rfind(blocks))
            .find(|&ticket| self.is_deadlocked(router, ticket))
    }

    fn step_out(&mut self, ticket: Ticket) {
        let Some(call) = self.calls.get(&ticket) else { return };
        let Some(line) = self.lines.get_mut(&call.demand) else { return };
        self.waiting -= usize::from(line.remove(&(call.parent.is_none(), ticket)));
        if line.is_empty() {
            self.lines.remove(&call.demand);
        }
    }

    /// The running calls that wait, directly or not, for the call `ticket`.
    fn callers(&self, ticket: Ticket) -> impl Iterator<Item = (Ticket, WorkerId)> {
        std::iter::successors(Some(ticket), |ticket| self.calls.get(ticket)?.parent)
            .filter_map(|ticket| Some((ticket, self.calls.get(&ticket)?.worker?)))
    }

    /// Starts from all Workers being stuck, and clears each that has a slot which is free or whose
    /// holder can finish, until nothing changes.
    fn is_deadlocked(&self, router: &Router, ticket: Ticket) -> bool {
        let mut stuck: FxHashSet<WorkerId> = router.full().collect();
        if !self.callers(ticket).any(|(_, worker)| stuck.contains(&worker)) {
            return false;
        }
        loop {
            let is_stuck = |demand: Demand| demand.candidates(router).all(|it| stuck.contains(&it));
            if !is_stuck(self.calls[&ticket].demand) {
                return false;
            }
            let lines = self.lines.iter().filter(|(demand, _)| is_stuck(**demand));
            let nested = lines.flat_map(|(_, line)| line.range(..(true, 0)));
            let blocked: FxHashMap<_, _> =
                nested.flat_map(|&(_, ticket)| self.callers(ticket)).collect();
            let mut held = FxHashMap::<WorkerId, u64>::default();
            blocked.into_values().for_each(|worker| *held.entry(worker).or_default() += 1);
            let before = stuck.len();
            stuck.retain(|worker| {
                held.get(worker).is_some_and(|&count| count >= router.active(*worker))
            });
            if stuck.len() == before {
                return true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::router::Tier;

    /// Worker `n` serves Node `n`, with the given number of slots.
    fn router(limits: &[u64]) -> Router {
        let mut router = Router::default();
        limits
            .iter()
            .zip(0..)
            .for_each(|(&limit, node)| _ = router.add(Tier::InProcess, limit, vec![node]));
        router
    }

    fn node(node: NodeId) -> Demand {
        Demand { node, pinned: None }
    }

    #[test]
    fn two_callers_that_want_each_others_slots_are_a_deadlock() {
        let (mut router, mut queue) = (router(&[1, 1]), Queue::new(9));
        let [left, right] = [0, 1].map(|it| queue.request(&mut router, node(it), None).unwrap().0);
        assert_eq!(queue.request(&mut router, node(1), Some(left)).unwrap().1, None);
        assert_eq!(queue.request(&mut router, node(0), Some(right)), Err(Refusal::Deadlock));
    }

    #[test]
    fn a_nested_call_waits_for_a_holder_that_can_finish_and_goes_first() {
        let (mut router, mut queue) = (router(&[2]), Queue::new(9));
        let [caller, other, _older] =
            [0; 3].map(|it| queue.request(&mut router, node(it), None).unwrap().0);
        let (nested, _) = queue.request(&mut router, node(0), Some(caller)).unwrap();
        assert_eq!(queue.advance(&mut router), None);
        queue.leave(other);
        router.release(0);
        assert_eq!(queue.advance(&mut router), Some((nested, Some(0))));
    }
}
