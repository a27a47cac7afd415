//! Chooses the Worker for a call, and counts the calls that each Worker is running.
//!
//! Nothing waits here: when no candidate has a free slot, the call finds no Worker.

use slab::Slab;

pub type WorkerId = usize;
/// A Node type, numbered by the caller from 0.
pub type NodeId = usize;

/// How far away a Worker is. Only the nearest tier with a candidate is used.
/// Shared with JavaScript.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
pub enum Tier {
    InProcess,
    SameHost,
    Remote,
}

/// How to choose within the nearest tier.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Strategy {
    #[default]
    RoundRobin,
    /// Round robin among those with the fewest running calls.
    LeastBusy,
}

#[derive(Default)]
pub struct Router {
    pub strategy: Strategy,
    /// Set when a Worker goes or becomes unavailable, and cleared by the queue.
    pub has_shrunk: bool,
    workers: Slab<Worker>,
    routes: Vec<Route>,
}

struct Worker {
    tier: Tier,
    limit: u64,
    active: u64,
    available: bool,
    nodes: Vec<NodeId>,
}

#[derive(Default)]
struct Route {
    /// In order of registration.
    workers: Vec<WorkerId>,
    /// The round robin's position. Pools of any size share it, so a pinned call resets it.
    cursor: usize,
}

impl Router {
    pub fn add(&mut self, tier: Tier, limit: u64, nodes: Vec<NodeId>) -> WorkerId {
        let id = self.workers.vacant_key();
        for &node in &nodes {
            if self.routes.len() <= node {
                self.routes.resize_with(node + 1, Route::default);
            }
            self.routes[node].workers.push(id);
        }
        self.workers.insert(Worker { tier, limit, active: 0, available: true, nodes })
    }

    /// Stops routing to a Worker for good. Its running calls are still counted.
    pub fn unlist(&mut self, id: WorkerId) {
        self.has_shrunk = true;
        for node in std::mem::take(&mut self.workers[id].nodes) {
            self.routes[node].workers.retain(|&worker| worker != id);
        }
    }

    /// Forgets an idle Worker, whose id may then be used again.
    pub fn remove(&mut self, id: WorkerId) {
        self.unlist(id);
        self.workers.remove(id);
    }

    pub fn set_available(&mut self, id: WorkerId, available: bool) {
        self.has_shrunk |= self.workers[id].available && !available;
        self.workers[id].available = available;
    }

    pub fn active(&self, id: WorkerId) -> u64 {
        self.workers[id].active
    }

    pub fn free_slots(&self, id: WorkerId) -> u64 {
        self.workers[id].limit - self.workers[id].active
    }

    pub fn full(&self) -> impl Iterator<Item = WorkerId> {
        self.workers.iter().map(|(id, _)| id).filter(|&id| self.free_slots(id) == 0)
    }

    /// The Workers that `node` can be routed to, full or not.
    pub fn available(&self, node: NodeId) -> impl Iterator<Item = WorkerId> {
        let listed = self.routes.get(node).into_iter().flat_map(|route| &route.workers);
        listed.copied().filter(|&id| self.workers[id].available)
    }

    /// Picks one of the `eligible` Workers for `node`, and takes a slot on it.
    pub fn take(&mut self, node: NodeId, eligible: impl Fn(WorkerId) -> bool) -> Option<WorkerId> {
        let route = self.routes.get_mut(node)?;
        let workers = &self.workers;
        let is_candidate = |&id: &WorkerId| workers[id].has_room() && eligible(id);
        // The usual case, in which there is nothing to rank.
        if let [only] = route.workers[..] {
            let picked = Some(only).filter(is_candidate)?;
            route.cursor = 0;
            self.workers[picked].active += 1;
            return Some(picked);
        }
        let candidates = || route.workers.iter().copied().filter(is_candidate);
        let weighs_load = self.strategy == Strategy::LeastBusy;
        let rank = |id: WorkerId| (workers[id].tier, weighs_load.then_some(workers[id].active));
        let best = candidates().map(rank).min()?;
        let pool = || candidates().filter(|&id| rank(id) == best);
        let size = pool().count();
        let position = route.cursor % size;
        let picked = pool().nth(position)?;
        route.cursor = (position + 1) % size;
        self.workers[picked].active += 1;
        Some(picked)
    }

    /// Takes a slot for a call that another process has already routed.
    pub fn admit(&mut self, id: WorkerId) -> bool {
        let worker = &mut self.workers[id];
        let has_room = worker.has_room();
        worker.active += u64::from(has_room);
        has_room
    }

    /// Frees a slot, and tells whether the Worker is now idle.
    pub fn release(&mut self, id: WorkerId) -> bool {
        let worker = &mut self.workers[id];
        worker.active -= 1;
        worker.active == 0
    }
}

impl Worker {
    fn has_room(&self) -> bool {
        self.available && self.active < self.limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn router(workers: &[(Tier, u64)]) -> Router {
        let mut router = Router::default();
        workers.iter().for_each(|&(tier, limit)| _ = router.add(tier, limit, vec![0]));
        router
    }

    fn picks(router: &mut Router, count: usize) -> Vec<Option<WorkerId>> {
        (0..count).map(|_| router.take(0, |_| true)).collect()
    }

    #[test]
    fn a_full_tier_spills_over_to_the_next_and_then_nothing_is_found() {
        let mut router = router(&[(Tier::Remote, 1), (Tier::SameHost, 1), (Tier::InProcess, 1)]);
        assert_eq!(picks(&mut router, 4), [Some(2), Some(1), Some(0), None]);
        assert!(router.release(1));
        assert_eq!(picks(&mut router, 1), [Some(1)]);
    }

    #[test]
    fn a_pinned_call_resets_the_round_robin() {
        let mut router = router(&[(Tier::InProcess, 9); 3]);
        assert_eq!(picks(&mut router, 2), [Some(0), Some(1)]);
        assert_eq!(router.take(0, |id| id == 2), Some(2));
        assert_eq!(picks(&mut router, 1), [Some(0)]);
    }
}
