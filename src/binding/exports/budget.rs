//! `TokenBudget` and `budgetedProvider`.

use crate::runtime::budget::{self, Ledger};
use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "open" => Function::new(|[limit]| Ledger::open(&limit)),
        "reserve" => Function::new(|[ledger, tokens, scope]| {
            let mut ledger = Ledger::read(&ledger)?;
            let reservation = ledger.reserve(&tokens, scope)?;
            Ok(array![ledger, reservation])
        }),
        "settle" => Function::new(|[ledger, reservation, usage, keep]| {
            Ledger::read(&ledger)?.settle(&reservation, &usage, &keep)
        }),
        "invoke" => Function::task(budget::invoke),
        _ => return None,
    })
}
