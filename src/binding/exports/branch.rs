//! `BranchStore` and `StateBranch`.

use crate::runtime::branch;
use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "open" => Function::new(|[id, snapshot]| branch::open(&id, &snapshot)),
        "snapshot" => Function::new(|[id, state]| branch::snapshot(&id, &state)),
        "stored" => Function::new(|[key, value]| branch::stored(&key, &value)),
        "nextRevision" => Function::new(|[forked, now]| branch::next_revision(&forked, &now)),
        _ => return None,
    })
}
