//! The plans of compiled Agents.
//!
//! Finalizers run only between turns of the event loop, so they cannot be trusted to free a plan
//! in time. This is a bounded cache instead: JavaScript keeps each frozen definition together with
//! a number, and a plan that was evicted is compiled again.

use std::cell::RefCell;
use std::rc::Rc;

use hashlink::LinkedHashMap;
use rustc_hash::FxBuildHasher;

use super::Plan;
use super::compile::compile;
use crate::error::Result;
use crate::value::Value;

const MAX_PLANS: usize = 1024;
const MAX_BYTES: usize = 128 << 20;
/// With its node, its expressions and its edges.
const BYTES_PER_LEAF: usize = 1000;

thread_local! {
    // An environment lives on one thread, and a plan holds nothing of its own.
    static PLANS: RefCell<Plans> = RefCell::default();
}

#[derive(Default)]
struct Plans {
    /// With their weights, least recently used first.
    plans: LinkedHashMap<i64, (Rc<Plan>, usize), FxBuildHasher>,
    bytes: usize,
    last_number: i64,
}

/// Compiles a definition, and gives the number under which its plan is kept.
pub fn add(source: &Value) -> Result<(i64, Rc<Plan>)> {
    let plan = Rc::new(compile(source)?);
    PLANS.with_borrow_mut(|cache| {
        cache.last_number += 1;
        cache.insert(cache.last_number, plan.clone());
        Ok((cache.last_number, plan))
    })
}

pub fn get(number: i64, definition: &Value) -> Result<Rc<Plan>> {
    if let Some((plan, _)) = PLANS.with_borrow_mut(|cache| cache.plans.to_back(&number).cloned()) {
        return Ok(plan);
    }
    let plan = Rc::new(compile(definition)?);
    PLANS.with_borrow_mut(|cache| cache.insert(number, plan.clone()));
    Ok(plan)
}

impl Plans {
    fn insert(&mut self, number: i64, plan: Rc<Plan>) {
        let leaves: usize = plan.programs.iter().map(|program| program.leaves.len()).sum();
        let weight = estimated_bytes(&plan.source) + leaves * BYTES_PER_LEAF;
        self.bytes += weight;
        while (self.plans.len() >= MAX_PLANS || self.bytes > MAX_BYTES)
            && let Some((_, (_, evicted))) = self.plans.pop_front()
        {
            self.bytes -= evicted;
        }
        self.plans.insert(number, (plan, weight));
    }
}

fn estimated_bytes(value: &Value) -> usize {
    size_of::<Value>() * 2
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(estimated_bytes).sum(),
            Value::Object(object) => {
                object.iter().map(|(key, it)| key.len() + estimated_bytes(it)).sum()
            }
            _ => 0,
        }
}
