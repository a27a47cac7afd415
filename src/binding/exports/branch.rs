//! `BranchStore` and `StateBranch`.

use crate::error::Result;
use crate::runtime::branch;
use crate::value::Value;

exports![open, snapshot, stored, next_revision];

fn open(id: Value, snapshot: Value) -> Result<Value> {
    branch::open(&id, &snapshot)
}

fn snapshot(id: Value, state: Value) -> Result<Value> {
    branch::snapshot(&id, &state)
}

fn stored(key: Value, value: Value) -> Result<Value> {
    branch::stored(&key, &value)
}

fn next_revision(forked: Value, now: Value) -> Result<i64> {
    branch::next_revision(&forked, &now)
}
