//! The router and its queue, as plain functions of integers.
//!
//! Every Node call passes through these, so they skip the tape, and its own steps come by way of
//! `entry`. JavaScript closes each one when it is done with it, or when its owner is collected.

use napi::Env;
use napi_derive::napi;
use slab::Slab;

use super::bridge::Bridge;
use crate::runtime::queue::{Demand, Queue, Ticket};
use crate::runtime::router::{Router, Strategy, Tier};

/// In place of a Worker: none was found, or a call is pinned to none. Shared with JavaScript.
const NO_WORKER: i32 = -1;

#[derive(Default)]
pub struct Scheduling {
    /// Each with its queue, in which only a Runtime that lets calls wait puts any.
    routers: Slab<(Router, Queue)>,
}

fn with_scheduling<T>(env: Env, step: impl FnOnce(&mut Scheduling) -> T) -> napi::Result<T> {
    Ok(step(&mut Bridge::of(env)?.scheduling.borrow_mut()))
}

fn with_router<T>(env: Env, router: u32, step: impl FnOnce(&mut Router) -> T) -> napi::Result<T> {
    with_scheduling(env, |all| step(&mut all.routers[router as usize].0))
}

fn with_queue<T>(
    env: Env,
    router: u32,
    step: impl FnOnce(&mut Queue, &mut Router) -> T,
) -> napi::Result<T> {
    with_scheduling(env, |all| {
        let (router, queue) = &mut all.routers[router as usize];
        step(queue, router)
    })
}

/// How many scopes and routers exist; tests find leaks with it.
#[napi(catch_unwind)]
fn live_count(env: Env) -> napi::Result<u32> {
    let scopes = Bridge::of(env)?.scopes.borrow().len();
    with_scheduling(env, |all| (scopes + all.routers.len()) as u32)
}

#[napi(catch_unwind)]
fn router_open(env: Env, is_least_busy: bool, max_waiting: f64) -> napi::Result<u32> {
    let mut router = Router::default();
    router.strategy = if is_least_busy { Strategy::LeastBusy } else { Strategy::RoundRobin };
    with_scheduling(env, |all| {
        all.routers.insert((router, Queue::new(max_waiting as usize))) as u32
    })
}

#[napi(catch_unwind)]
fn router_close(env: Env, router: u32) -> napi::Result<()> {
    with_scheduling(env, |all| drop(all.routers.remove(router as usize)))
}

/// `tier` is a [`Tier`]. `limit` may be infinite.
#[napi(catch_unwind)]
fn router_add(env: Env, router: u32, tier: u32, limit: f64, nodes: Vec<u32>) -> napi::Result<u32> {
    let tier =
        Tier::from_repr(tier as usize).ok_or_else(|| napi::Error::from_reason("Unknown tier"))?;
    let nodes = nodes.into_iter().map(|node| node as usize).collect();
    with_router(env, router, |router| router.add(tier, limit as u64, nodes) as u32)
}

#[napi(catch_unwind)]
fn router_unlist(env: Env, router: u32, worker: u32) -> napi::Result<()> {
    with_router(env, router, |router| router.unlist(worker as usize))
}

#[napi(catch_unwind)]
fn router_remove(env: Env, router: u32, worker: u32) -> napi::Result<()> {
    with_router(env, router, |router| router.remove(worker as usize))
}

#[napi(catch_unwind)]
fn router_set_available(env: Env, router: u32, worker: u32, available: bool) -> napi::Result<()> {
    with_router(env, router, |router| router.set_available(worker as usize, available))
}

#[napi(catch_unwind)]
fn router_active(env: Env, router: u32, worker: u32) -> napi::Result<f64> {
    with_router(env, router, |router| router.active(worker as usize) as f64)
}

#[napi(catch_unwind)]
fn router_take_untried(env: Env, router: u32, node: u32, tried: Vec<u32>) -> napi::Result<i32> {
    with_router(env, router, |it| take(it, node as usize, |id| !tried.contains(&(id as u32))))
}

fn take(router: &mut Router, node: usize, eligible: impl Fn(usize) -> bool) -> i32 {
    router.take(node, eligible).map_or(NO_WORKER, |worker| worker as i32)
}

#[napi(catch_unwind)]
fn router_admit(env: Env, router: u32, worker: u32) -> napi::Result<bool> {
    with_router(env, router, |router| router.admit(worker as usize))
}

/// The call's ticket and its Worker, which is `NO_WORKER` while it waits. A refusal is ticket 0
/// and a `Refusal`. `parent` is 0 if there is none.
#[napi(catch_unwind)]
fn queue_request(
    env: Env,
    router: u32,
    node: u32,
    pinned: i32,
    parent: i64,
) -> napi::Result<[i64; 2]> {
    let demand = Demand { node: node as usize, pinned: pinned.try_into().ok() };
    let parent = (parent > 0).then_some(parent as Ticket);
    with_queue(env, router, |queue, router| {
        queue.request(router, demand, parent).map_or_else(|refusal| [0, refusal as i64], turn)
    })
}

/// The ticket of a call whose wait is over, and its Worker or `NO_WORKER`.
#[napi(catch_unwind)]
fn queue_advance(env: Env, router: u32) -> napi::Result<Option<[i64; 2]>> {
    with_queue(env, router, |queue, router| queue.advance(router).map(turn))
}

fn turn((ticket, worker): (Ticket, Option<usize>)) -> [i64; 2] {
    [ticket as i64, worker.map_or(NO_WORKER.into(), |worker| worker as i64)]
}

#[napi(catch_unwind)]
fn queue_leave(env: Env, router: u32, ticket: i64) -> napi::Result<()> {
    with_queue(env, router, |queue, _| queue.leave(ticket as Ticket))
}

impl Scheduling {
    /// `pinned` is a Worker, or `NO_WORKER` for any.
    pub fn take_slot(&mut self, router: usize, node: usize, pinned: i32) -> i32 {
        take(&mut self.routers[router].0, node, |id| pinned == NO_WORKER || id == pinned as usize)
    }

    /// Tells whether the Worker is now idle.
    pub fn release_slot(&mut self, router: usize, worker: usize) -> bool {
        self.routers[router].0.release(worker)
    }
}
