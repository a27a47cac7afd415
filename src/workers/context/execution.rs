//! What a Node runs with: the policy, the host's services and the caller's signal.

use super::errors::require;
use super::host::ContextHost;
use super::policy::Policy;
use crate::error::Result;
use crate::value::{Pending, Signal, Value};

pub struct Execution {
    pub host: ContextHost,
    pub policy: Policy,
    pub signal: Signal,
    services: Value,
    /// `{ policy, services, signal, runtime }`, as services receive it.
    pub options: Value,
}

impl Execution {
    pub fn new(host: ContextHost, options: Value) -> Result<Self> {
        let fields = options.fields(["policy", "services", "signal"])?;
        Self::with_fields(host, options, fields)
    }

    /// For a caller that has those fields of `options` at hand, which saves a crossing.
    pub fn with_fields(host: ContextHost, options: Value, fields: [Value; 3]) -> Result<Self> {
        let [policy, services, signal] = fields;
        let policy = Policy::read(&policy)?;
        Ok(Self { host, policy, signal: Signal(signal), services, options })
    }

    /// The injected service of this name, if there is one.
    pub fn service(&self, name: &'static str) -> Result<Option<Value>> {
        self.services([name]).map(|[service]| service)
    }

    pub fn services<const N: usize>(&self, names: [&'static str; N]) -> Result<[Option<Value>; N]> {
        Ok(self.services.fields(names)?.map(|service| Some(service).filter(Value::is_truthy)))
    }

    /// `await service[method](argument, options)`.
    pub fn ask(&self, service: &Value, method: &str, argument: Value) -> Pending {
        service.call_method_async(method, &[argument, self.options.clone()])
    }
}

/// Refuses options that name two stores.
pub fn check_one_store(redis: &Value, services: &Value) -> Result<()> {
    let has_both = redis.is_truthy() && services.get("stateStore")?.is_truthy();
    require(!has_both, "Configure either redis or stateStore")
}
