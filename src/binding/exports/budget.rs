//! `TokenBudget` and `budgetedProvider`.

use crate::error::Result;
use crate::runtime::budget::{self, Ledger};
use crate::value::Value;

exports![open, reserve, settle, invoke];

fn open(limit: Value) -> Result<Ledger> {
    Ledger::open(&limit)
}

fn reserve(ledger: Value, tokens: Value, scope: Value) -> Result<Value> {
    let mut ledger = Ledger::read(&ledger)?;
    let reservation = ledger.reserve(&tokens, scope)?;
    Ok(array![ledger, reservation])
}

fn settle(ledger: Value, reservation: Value, usage: Value, keep: Value) -> Result<()> {
    Ledger::read(&ledger)?.settle(&reservation, &usage, &keep)
}

async fn invoke(
    provider: Value,
    budget: Value,
    options: Value,
    input: Value,
    call: Value,
) -> Result<Value> {
    budget::invoke([provider, budget, options, input, call]).await
}
