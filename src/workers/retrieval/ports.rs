//! What a search is composed of, and the host's objects in those roles. No reply is trusted.

use crate::error::Result;
use crate::value::{Pending, Signal, Value};

/// A `RetrievalExecutionContext`, which every layer hands on as the same object.
pub struct Context {
    pub value: Value,
    pub signal: Signal,
    pub defaults: Value,
}

impl Context {
    pub fn new(value: Value) -> Result<Self> {
        let [signal, defaults] = value.fields(["signal", "defaults"])?;
        Ok(Self { value, signal: Signal(signal), defaults })
    }

    /// A shallow copy with other defaults.
    pub fn with_defaults(&self, defaults: Value) -> Result<Self> {
        let value = self.value.spread(&object! { "defaults" => &defaults })?;
        Ok(Self { value, signal: self.signal.clone(), defaults })
    }

    /// `option` if it is defined, or else the default of that group and name.
    pub fn setting(&self, option: Value, group: &str, name: &str) -> Result<Value> {
        if option.is_defined() { Ok(option) } else { self.defaults.get(group)?.get(name) }
    }
}

pub trait SearchProvider {
    fn search(&self, request: Value, context: &Context) -> Pending;
}

pub trait EmbeddingProvider {
    fn embed(&self, contents: Value, purpose: &str, context: &Context) -> Pending;
}

pub trait RerankProvider {
    fn rank(&self, request: Value, context: &Context) -> Pending;
}

impl SearchProvider for Value {
    fn search(&self, request: Value, context: &Context) -> Pending {
        self.call_method_async("search", &[request, context.value.clone()])
    }
}

impl EmbeddingProvider for Value {
    fn embed(&self, contents: Value, purpose: &str, context: &Context) -> Pending {
        let request = object! { "contents" => contents, "purpose" => purpose };
        self.call_method_async("embed", &[request, context.value.clone()])
    }
}

impl RerankProvider for Value {
    fn rank(&self, request: Value, context: &Context) -> Pending {
        self.call_method_async("rank", &[request, context.value.clone()])
    }
}
