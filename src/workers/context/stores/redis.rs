//! The store on the host's Redis client: one string of JSON for each scope, swapped by a script.

use std::slice;

use super::{Stored, Write, conflict, ttl_ms};
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::context::errors::coded;
use crate::workers::context::host::ContextHost;
use crate::workers::context::scope::ContextScope;
use crate::workers::context::validate::{self, Path};

const COMPARE_AND_SET: &str = include_str!("compare_and_set.lua");

pub struct RedisStore {
    client: Value,
    key_prefix: Text,
    ttl_ms: u64,
}

impl RedisStore {
    pub fn new(client: Value, options: &Value) -> Result<Self> {
        let [prefix, ttl] = options.fields(["keyPrefix", "ttlMs"])?;
        let key_prefix = match prefix.present() {
            Some(prefix) => validate::nonempty(prefix, Path::Root("keyPrefix"))?,
            None => "ditto:context:".into(),
        };
        let ttl_ms = ttl_ms(&ttl, "ttlMs must be a positive 32-bit integer")?;
        Ok(Self { client, key_prefix, ttl_ms })
    }

    /// The options, with their defaults filled in.
    pub fn options(&self) -> Value {
        object! { "keyPrefix" => &self.key_prefix, "ttlMs" => self.ttl_ms }
    }

    /// `recent` is the store's `RecentStates`, which spares parsing a text that has been seen.
    pub async fn get(
        &self,
        host: &ContextHost,
        recent: &Value,
        scope: &ContextScope,
    ) -> Result<Option<Value>> {
        let key = self.key(scope)?;
        let text = self.client.call_method_async("get", slice::from_ref(&key)).await?;
        if text == Value::Null {
            return Ok(None);
        }
        let known = recent.call_method("find", &[key.clone(), text.clone()])?;
        if known.is_defined() {
            return Ok(Some(known));
        }
        let Stored { version, context } = (host.parse(&text))
            .and_then(|state| Stored::read(host, &state))
            .map_err(|_| coded("INVALID_STATE", "Redis returned invalid Context state"))?;
        let state = host.stored(&version, context.to_context(host)?)?;
        recent.call_method("keep", &[key, text, state.clone()]).map(|_| Some(state))
    }

    pub async fn compare_and_set(&self, recent: &Value, write: Write) -> Result<Value> {
        let (expected, text) =
            (write.expected.unwrap_or_default(), json::stringify_unread(&write.stored)?);
        let key = self.key(&write.scope)?;
        let operands = object! {
            "keys" => array![&key],
            "arguments" => array![expected, &text, self.ttl_ms.to_string()],
        };
        let reply = self.client.call_method_async("eval", &[COMPARE_AND_SET.into(), operands]);
        match reply.await?.as_integer() {
            // A later read must give what parsing the text would.
            Some(1) if !write.items.iter().all(|item| item.round_trips_as_json) => Ok(write.stored),
            Some(1) => {
                recent.call_method("keep", &[key, text, write.stored.clone()]).map(|_| write.stored)
            }
            Some(0) => Err(conflict()),
            _ => Err(coded("INVALID_STATE", "Redis returned an invalid CAS result")),
        }
    }

    fn key(&self, scope: &ContextScope) -> Result<Value> {
        Ok(format!("{}{}", self.key_prefix, scope.key()?).into())
    }
}
