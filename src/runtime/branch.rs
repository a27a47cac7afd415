//! The rules of `BranchStore`.
//!
//! The host holds the values: a branch that was only read is never closed, so nothing but the
//! garbage collector can tell when the state that it sees may go.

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

/// The copy of `value` that is kept under `key`.
pub fn stored(key: &Value, value: &Value) -> Result<Value> {
    ensure(key.as_nonempty().is_some(), "State key is required")?;
    Ok(Json::capture(value)?.value)
}

/// The revision that a commit makes. Any commit since the fork conflicts, whatever its keys.
pub fn next_revision(forked_at: &Value, current: &Value) -> Result<i64> {
    let revision = current.as_integer().filter(|_| forked_at == current);
    Ok(revision.ok_or_else(|| Error::new("State branch commit conflict"))? + 1)
}

fn scope(id: &Value) -> Result<Value> {
    let id = id.as_nonblank().ok_or_else(|| Error::new("State store ID is required"))?;
    Ok(format!("store:{id}").into())
}
