//! What a policy may hold, and what its lists grant.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::value::Value;

const FLAGS: [&str; 3] = ["read", "write", "execute"];
const LISTS: [&str; 4] = ["tools", "mcp", "skills", "network"];

/// Checks a policy and copies it, so that editing the original grants nothing. Gives the copy, and
/// the keys of the lists in it.
pub fn copy(policy: &Value) -> Result<(Value, Vec<&'static str>)> {
    let given = policy.entries()?.ok_or_else(|| Error::new("Invalid sandbox policy"))?;
    let mut copy = Rc::unwrap_or_clone(given);
    for key in FLAGS {
        if copy.get(key).is_some_and(|flag| flag.is_defined() && flag.as_bool().is_none()) {
            return Err(Error::new(format!("Invalid sandbox {key} permission")));
        }
    }
    let mut lists = Vec::new();
    for key in LISTS {
        let Some(list) = copy.get_mut(key).filter(|list| list.is_defined()) else { continue };
        let names = list.items()?.filter(|names| names.iter().all(|n| n.as_nonblank().is_some()));
        let invalid = || Error::new(format!("Invalid sandbox {key} permissions"));
        *list = Value::Array(names.ok_or_else(invalid)?);
        lists.push(key);
    }
    Ok((copy.into(), lists))
}

/// The names that a list grants; `None` for every name. `*` is special only as a whole entry.
pub fn grants(list: &Value) -> Result<Option<Value>> {
    let names = list.items()?.unwrap_or_default();
    Ok((!names.contains(&"*".into())).then_some(Value::Array(names)))
}
