//! `BranchStore` and `StateBranch`.

use crate::binding::export::Argument;
use crate::error::Result;
use crate::runtime::branch::{self, Branch};
use crate::value::Value;

exports![open, snapshot, get, set, delete, commit, discard];

impl Argument for Branch {
    fn convert(value: Value) -> Result<Self> {
        Self::new(&value)
    }
}

fn open(id: Value, snapshot: Value) -> Result<Value> {
    branch::open(&id, &snapshot)
}

fn snapshot(id: Value, state: Value) -> Result<Value> {
    branch::snapshot(&id, &state)
}

fn get(branch: Branch, key: Value) -> Result<Value> {
    branch.get(key)
}

fn set(branch: Branch, key: Value, value: Value) -> Result<()> {
    branch.set(key, &value)
}

fn delete(branch: Branch, key: Value) -> Result<()> {
    branch.delete(key)
}

fn commit(branch: Branch, store: Value) -> Result<()> {
    branch.commit(&store)
}

/// Only an open branch converts, and there is nothing else to do.
fn discard(_branch: Branch) -> Result<()> {
    Ok(())
}
