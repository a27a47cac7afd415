//! What JavaScript can call, by name: `<area>.<function>`.
//!
//! An export converts its arguments, calls the core and converts the result. It holds no rule.

mod memory;
mod payload;
mod value;
mod worker;

use crate::value::Function;

pub fn find(name: &str) -> Option<Function> {
    let (area, name) = name.split_once('.')?;
    match area {
        "memory" => memory::find(name),
        "payload" => payload::find(name),
        "value" => value::find(name),
        "worker" => worker::find(name),
        _ => None,
    }
}
