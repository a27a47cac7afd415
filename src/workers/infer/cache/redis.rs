//! The cache on the host's Redis client. Each operation is one run of `redis.lua`, so it is atomic.

use super::memory::{read_group, read_key};
use super::table::{Group, Key};
use crate::error::Result;
use crate::value::{Text, Value, json};
use crate::workers::infer::check::{INPUT, optional};

const SCRIPT: &str = include_str!("redis.lua");

pub struct RedisCache {
    client: Value,
    key_prefix: Text,
    /// Has `encode` and `decode`, between values and text.
    codec: Value,
}

impl RedisCache {
    pub fn new(client: Value, key_prefix: &Value, codec: Value) -> Result<Self> {
        INPUT.ensure(client.get("eval")?.is_function(), "client must be a Redis client")?;
        let key_prefix = optional(key_prefix, |it| INPUT.text(it, "keyPrefix"))?;
        Ok(Self { client, key_prefix: key_prefix.unwrap_or("ditto:infer:".into()), codec })
    }

    pub async fn lookup(&self, input: &Value) -> Result<Value> {
        let entry = self.name(&Group::Only(read_key(&input.get("key")?)?));
        Ok(match self.run(vec![entry], array!["lookup"]).await? {
            Value::Null => object! { "hit" => false },
            text => {
                object! { "hit" => true, "value" => self.codec.call_method("decode", &[text])? }
            }
        })
    }

    pub async fn write(&self, input: &Value) -> Result<Value> {
        let [given_key, value, ttl, tags] = input.fields(["key", "value", "ttlMs", "tags"])?;
        let key = read_key(&given_key)?;
        // A script that fails halfway is not undone.
        let ttl = optional(&ttl, |it| INPUT.integer(it, "ttlMs", 0..))?;
        let mut groups = vec![Group::Only(key.clone()), Group::Namespace(key.namespace)];
        for tag in tags.items()?.unwrap_or_default().iter() {
            groups.push(Group::Tag(tag.to_js_string()?));
        }
        let text = self.codec.call_method("encode", &[value])?;
        let output = object! { "written" => true, "key" => given_key.spread(&Value::Undefined)? };
        let arguments = array!["write", text, ttl.map(|it| it.to_string()).unwrap_or_default()];
        self.run(groups.iter().map(|it| self.name(it)).collect(), arguments).await?;
        Ok(output)
    }

    pub async fn invalidate(&self, input: &Value) -> Result<Value> {
        let group = read_group(&input.get("selector")?)?;
        let operation = if matches!(group, Group::Only(_)) { "remove" } else { "removeListed" };
        Ok(object! { "invalidated" => self.run(vec![self.name(&group)], array![operation]).await? })
    }

    async fn run(&self, keys: Vec<Value>, arguments: Value) -> Result<Value> {
        let operands = object! { "keys" => keys, "arguments" => arguments };
        self.client.call_method_async("eval", &[SCRIPT.into(), operands]).await
    }

    /// A digest of quoted parts: no two keys collide, and a prompt that is used as one stays private.
    fn name(&self, group: &Group) -> Value {
        let (kind, parts) = match group {
            Group::Only(Key { namespace, scope, name }) => ("entry", vec![namespace, scope, name]),
            Group::Tag(tag) => ("tag", vec![tag]),
            Group::Namespace(namespace) => ("namespace", vec![namespace]),
        };
        let mut quoted = String::new();
        parts.into_iter().for_each(|part| json::write_string(&mut quoted, part));
        format!("{}{kind}:{}", self.key_prefix, json::sha256_hex(&quoted)).into()
    }
}
