//! The CACHE Nodes, which check their input and pass it to a backend, and the built-in backends.

pub mod memory;
pub mod redis;
mod table;

use super::call::Call;
use super::check::{INPUT, optional};
use crate::error::Result;
use crate::value::{Pending, Value};

pub fn lookup(call: &Call, input: &Value) -> Result<Pending> {
    let [key] = INPUT.fields(input, "value", ["key"])?;
    check_key(&key)?;
    forward(call, "lookup", input)
}

pub fn write(call: &Call, input: &Value) -> Result<Pending> {
    let [key, ttl, tags] = INPUT.fields(input, "value", ["key", "ttlMs", "tags"])?;
    check_key(&key)?;
    INPUT.ensure(input.has_own("value")?, "value is required")?;
    optional(&ttl, |it| INPUT.integer(it, "ttlMs", 0..))?;
    for tag in optional(&tags, |it| INPUT.list(it, "tags"))?.unwrap_or_default().iter() {
        INPUT.text(tag, "tag")?;
    }
    forward(call, "write", input)
}

pub fn invalidate(call: &Call, input: &Value) -> Result<Pending> {
    let [selector] = INPUT.fields(input, "value", ["selector"])?;
    let [kind, key, tag, namespace] =
        INPUT.fields(&selector, "selector", ["type", "key", "tag", "namespace"])?;
    match INPUT.choice(&kind, &["key", "tag", "namespace"], "Invalid cache selector")? {
        "key" => check_key(&key)?,
        "tag" => drop(INPUT.text(&tag, "tag")?),
        _ => INPUT.unread_string(&namespace, "namespace")?,
    }
    forward(call, "invalidate", input)
}

fn check_key(key: &Value) -> Result<()> {
    let [scope, name, namespace] = INPUT.fields(key, "key", ["scope", "key", "namespace"])?;
    INPUT.text(&scope, "key.scope")?;
    INPUT.text(&name, "key.key")?;
    optional(&namespace, |it| INPUT.unread_string(it, "key.namespace")).map(drop)
}

fn forward(call: &Call, method: &str, input: &Value) -> Result<Pending> {
    Ok(call.deadline.invoke(call.setup.cache()?, method, input.clone()))
}
