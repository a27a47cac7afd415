//! What a client or a replica works with: its options, over the Runtime's configuration.

use super::check::{INPUT, TIMEOUT_RANGE, optional};
use crate::config::settings::check_infer;
use crate::error::Result;
use crate::value::Value;

const DEFAULT_TIMEOUT_MS: i64 = 30_000;

/// Checks the options of a factory, and copies those that may not change afterwards.
pub fn checked_options(options: &Value) -> Result<Value> {
    let [timeout, defaults, provider, strategies] =
        options.fields(["timeoutMs", "defaults", "defaultProvider", "strategies"])?;
    optional(&timeout, |it| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE))?;
    optional(&defaults, check_infer)?;
    Ok(object! {
        "timeoutMs" => timeout,
        "defaults" => defaults.copied()?,
        "defaultProvider" => provider,
        "strategies" => strategies.spread(&Value::Undefined)?,
    })
}

/// Lays [`checked_options`] over a Runtime's `config`, which may be `undefined`.
pub fn resolve(options: &Value, config: &Value) -> Result<Value> {
    let [timeout, defaults, provider, strategies] =
        options.fields(["timeoutMs", "defaults", "defaultProvider", "strategies"])?;
    let [config_timeout, config_defaults, model] =
        config.fields(["timeoutMs", "infer", "model"])?;
    let timeout = timeout.present().or(config_timeout.present()).cloned();
    let defaults = defaults.present().unwrap_or(&config_defaults);
    Ok(object! {
        "timeout" => timeout.unwrap_or(DEFAULT_TIMEOUT_MS.into()),
        "provider" => provider.present().unwrap_or(&model.get("provider")?),
        "generation" => defaults.get("generation")?,
        "defaults" => defaults,
        "strategies" => strategies,
    })
}

/// What [`resolve`] gave, to which the host has added `providers` and `cache`.
///
/// The host keeps it between calls, so a client holds no native memory.
pub struct Setup {
    value: Value,
    pub timeout: Value,
    provider: Value,
    providers: Value,
    generation: Value,
}

impl Setup {
    /// Reads at once what every model call needs, and the rest when it is asked for.
    pub fn read(value: Value) -> Result<Self> {
        let [timeout, provider, providers, generation] =
            value.fields(["timeout", "provider", "providers", "generation"])?;
        Ok(Self { value, timeout, provider, providers, generation })
    }

    /// The provider called `name`, else the default one.
    pub fn provider(&self, name: &Value) -> Result<Value> {
        self.providers.call_method("get", &[name.present().unwrap_or(&self.provider).clone()])
    }

    /// `requested` over the default generation; `None` if there is no such default.
    pub fn default_generation(&self, requested: &Value) -> Result<Option<Value>> {
        self.generation.present().map(|defaults| defaults.spread(requested)).transpose()
    }

    /// The section of the defaults at `path`, or `undefined`.
    pub fn defaults(&self, path: &[&str]) -> Result<Value> {
        let path: Vec<_> = ["defaults"].iter().chain(path).map(|&key| key.into()).collect();
        self.value.own_path(&path)
    }

    /// The host's strategy called `name`, or `undefined`.
    pub fn strategy(&self, name: &str) -> Result<Value> {
        self.value.own_path(&["strategies".into(), name.into()])
    }

    pub fn cache(&self) -> Result<Value> {
        self.value.call_method("cache", &[])
    }
}
