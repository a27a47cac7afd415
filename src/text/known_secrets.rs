//! Secrets that no pattern finds, as when a service quotes the key that it has refused. They are
//! known by value: the keys that providers were given, and the host's variables with telling names.

use std::cell::RefCell;
use std::cmp::Reverse;

use hashlink::LruCache;

use crate::value::{Object, Request, Text, Value};

/// Hiding a shorter word would leave little of a message.
const MIN_BYTES: usize = 8;
const MAX_KEYS: usize = 1024;
const TELLING_WORDS: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASSW", "_PASS", "_PWD", "CREDENTIAL"];

thread_local! {
    static KEYS: RefCell<LruCache<Text, ()>> = RefCell::new(LruCache::new(MAX_KEYS));
    /// Kept for a microtask, so that many messages in a row cost one reading of the environment.
    static VARIABLES: RefCell<Option<Vec<Text>>> = RefCell::default();
}

/// Notes a provider's `apiKey`, if it has one.
pub fn remember(key: &Value) {
    if let Some(key) = as_secret(key) {
        KEYS.with_borrow_mut(|keys| keys.insert(key, ()));
    }
}

/// The longest come first, since one may be part of another.
pub struct KnownSecrets(Vec<Text>);

impl KnownSecrets {
    /// `anchor` is any object of the host's. With another value, only the keys are known.
    pub fn of(anchor: &Value) -> Self {
        Self::with(of_host(anchor).unwrap_or_default())
    }

    /// These, and the keys.
    pub fn with(mut secrets: Vec<Text>) -> Self {
        KEYS.with_borrow(|keys| secrets.extend(keys.iter().map(|(key, ())| key.clone())));
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide(&self, text: &Text) -> Text {
        let quoted = self.0.iter().filter(|secret| text.contains(secret.as_str()));
        quoted.fold(text.clone(), |text, secret| text.replace(secret.as_str(), "[redacted]").into())
    }

    /// The JSON form of `value` with them hidden. Nothing if it has none.
    pub fn hide_within(&self, value: &Value) -> Option<Value> {
        let data = value.json_form().ok()?;
        Some(self.hidden(&data)).filter(|hidden| *hidden != data)
    }

    fn hidden(&self, data: &Value) -> Value {
        match data {
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hidden(item)).collect(),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, field)| (self.hide(key), self.hidden(field)));
                fields.collect::<Object>().into()
            }
            _ => data.clone(),
        }
    }
}

/// The process's own environment would not do: a worker thread has another, and so has Bun.
fn of_host(anchor: &Value) -> Option<Vec<Text>> {
    let Value::Host(handle) = anchor else { return None };
    if let known @ Some(_) = VARIABLES.with_borrow(Clone::clone) {
        return known;
    }
    let secrets = among_variables(&handle.host().ask(Request::Environment, &[]).ok()?);
    if handle.host().soon(Box::new(|| VARIABLES.set(None))).is_ok() {
        VARIABLES.set(Some(secrets.clone()));
    }
    Some(secrets)
}

/// `variables` is a plain object.
pub fn among_variables(variables: &Value) -> Vec<Text> {
    let all = variables.entries().ok().flatten().unwrap_or_default();
    let is_telling = |name: String| TELLING_WORDS.iter().any(|word| name.contains(word));
    let named = all.iter().filter(|(name, _)| is_telling(name.to_ascii_uppercase()));
    named.filter_map(|(_, value)| as_secret(value)).collect()
}

fn as_secret(value: &Value) -> Option<Text> {
    Some(Text::from(value.as_text()?.trimmed())).filter(|it| it.len() >= MIN_BYTES)
}
