//! `InMemoryInferCache`. Values stay with the host, as private copies; the table holds handles.

use std::cell::RefCell;

use super::table::{Group, Key, Table};
use crate::error::Result;
use crate::value::{Text, Value};
use crate::workers::infer::check::{INPUT, optional};

const DEFAULT_MAX_ENTRIES: i64 = 1000;

pub struct MemoryCache {
    table: RefCell<Table<Value>>,
    clock: Value,
}

impl MemoryCache {
    pub fn new(max_entries: &Value, clock: Value) -> Result<Self> {
        let capacity = optional(max_entries, |it| INPUT.integer(it, "maxEntries", 1..))?;
        let table = Table::new(capacity.unwrap_or(DEFAULT_MAX_ENTRIES) as usize);
        Ok(Self { table: table.into(), clock })
    }

    pub fn lookup(&self, input: &Value) -> Result<Value> {
        let (key, now) = (read_key(&input.get("key")?)?, self.now()?);
        let found = self.table.borrow_mut().get(&key, now).cloned();
        Ok(match found {
            Some(value) => object! { "hit" => true, "value" => value.copied()? },
            None => object! { "hit" => false },
        })
    }

    pub fn write(&self, input: &Value) -> Result<Value> {
        let [given_key, value, ttl, tags] = input.fields(["key", "value", "ttlMs", "tags"])?;
        let (key, value, now) = (read_key(&given_key)?, value.copied()?, self.now()?);
        let tags = tags.items()?.unwrap_or_default();
        let tags = tags.iter().map(Value::to_js_string).collect::<Result<_>>()?;
        let expiry = now + ttl.as_number().unwrap_or(f64::INFINITY);
        self.table.borrow_mut().insert(key, value, tags, expiry, now);
        Ok(object! { "written" => true, "key" => given_key.spread(&Value::Undefined)? })
    }

    pub fn invalidate(&self, input: &Value) -> Result<Value> {
        let (group, now) = (read_group(&input.get("selector")?)?, self.now()?);
        let invalidated = self.table.borrow_mut().remove_group(&group, now);
        Ok(object! { "invalidated" => invalidated })
    }

    fn now(&self) -> Result<f64> {
        Ok(self.clock.call(&[])?.as_number().unwrap_or(f64::NAN))
    }
}

pub(super) fn read_group(selector: &Value) -> Result<Group> {
    let [kind, key, tag, namespace] = selector.fields(["type", "key", "tag", "namespace"])?;
    Ok(match kind.as_text().as_deref() {
        Some("tag") => Group::Tag(tag.to_js_string()?),
        Some("namespace") => Group::Namespace(read_namespace(&namespace)?),
        _ => Group::Only(read_key(&key)?),
    })
}

pub(super) fn read_key(key: &Value) -> Result<Key> {
    let [namespace, scope, name] = key.fields(["namespace", "scope", "key"])?;
    let namespace = read_namespace(&namespace)?;
    Ok(Key { namespace, scope: scope.to_js_string()?, name: name.to_js_string()? })
}

fn read_namespace(namespace: &Value) -> Result<Text> {
    namespace.present().map_or(Ok(Text::default()), Value::to_js_string)
}
