//! The rules of `BranchStore`.
//!
//! The host holds the values, in the map of `js/runtime/versioned-map.ts`: a branch that was only
//! read is never closed, so nothing but the garbage collector can tell when what it sees may go.

use crate::checkpoint::{Envelope, Json};
use crate::error::{Error, Result, ensure};
use crate::value::Value;

const VERSION: &str = "1";

/// The state with which a store begins: a copy of that in `snapshot`, or an empty one.
pub fn open(id: &Value, snapshot: &Value) -> Result<Value> {
    let scope = scope(id)?;
    if snapshot.is_nullish() {
        return Ok(object! { "revision" => 0, "values" => object! {} });
    }
    let state = Envelope::open(snapshot, &scope, &VERSION.into())?.state.value;
    let [revision, values] = state.fields(["revision", "values"])?;
    ensure(revision.as_integer().is_some_and(|revision| revision >= 0), "Invalid store revision")?;
    ensure(values.is_object(), "Invalid store values")?;
    Ok(state)
}

pub fn snapshot(id: &Value, state: &Value) -> Result<Value> {
    Ok(Envelope::seal(&scope(id)?, &VERSION.into(), || Json::capture(state))?.to_value())
}

/// A branch that is open.
pub struct Branch {
    /// The version of the store at the fork.
    base: Value,
    /// A `Map`, in which `undefined` stands for a deleted value.
    writes: Value,
}

impl Branch {
    /// `state` is `undefined` after a commit or a discard.
    pub fn new(state: &Value) -> Result<Self> {
        ensure(state.is_defined(), "State branch is closed")?;
        let [base, writes] = state.fields(["base", "writes"])?;
        Ok(Self { base, writes })
    }

    /// A copy of the branch's own write, or else of what the store had at the fork.
    pub fn get(&self, key: Value) -> Result<Value> {
        let key = [key];
        let is_written = self.writes.call_method("has", &key)?.is_truthy();
        if is_written { &self.writes } else { &self.base }.call_method("get", &key)?.copied()
    }

    pub fn set(&self, key: Value, value: &Value) -> Result<()> {
        ensure(key.as_nonempty().is_some(), "State key is required")?;
        self.writes.call_method("set", &[key, Json::capture(value)?.value]).map(drop)
    }

    pub fn delete(&self, key: Value) -> Result<()> {
        self.writes.call_method("set", &[key, Value::Undefined]).map(drop)
    }

    /// Any commit since the fork conflicts, whatever its keys.
    pub fn commit(self, store: &Value) -> Result<()> {
        let current = store.get("head")?.get("number")?;
        ensure(self.base.get("number")? == current, "State branch commit conflict")?;
        let next = current.as_number().unwrap_or_default() + 1.0;
        store.call_method("apply", &[self.writes, next.into()]).map(drop)
    }
}

fn scope(id: &Value) -> Result<Value> {
    let id = id.as_nonblank().ok_or_else(|| Error::new("State store ID is required"))?;
    Ok(format!("store:{id}").into())
}
