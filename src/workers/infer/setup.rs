//! What a client or a replica works with: its options, over the Runtime's configuration.

use super::check::{INPUT, TIMEOUT_RANGE, optional};
use super::input::Model;
use crate::config::chosen_timeout;
use crate::error::Result;
use crate::value::Value;

const OPTIONS: [&str; 5] =
    ["timeoutMs", "defaults", "defaultProvider", "strategies", "errorDetails"];

/// Checks the options of a factory, and copies those that may not change afterwards.
/// `check_defaults` is the configuration's rule for `workers.infer`.
pub fn checked_options(options: &Value, check_defaults: fn(&Value) -> Result<()>) -> Result<Value> {
    let [timeout, defaults, provider, strategies, details] = options.fields(OPTIONS)?;
    INPUT.flag(&details, "errorDetails")?;
    optional(&timeout, |it| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE))?;
    optional(&defaults, check_defaults)?;
    Ok(object! {
        "timeoutMs" => timeout,
        "defaults" => defaults.copied()?,
        "defaultProvider" => provider,
        "strategies" => strategies.spread(&Value::Undefined)?,
        "errorDetails" => details,
    })
}

/// Lays [`checked_options`] over a Runtime's `config`, which may be `undefined`. The host keeps
/// the result and passes it to each call as arguments, which costs no crossing and leaves a client
/// without native memory.
pub fn resolve([options, config, providers, cache]: [Value; 4]) -> Result<Value> {
    let [timeout, defaults, provider, strategies, details] = options.fields(OPTIONS)?;
    let [config_defaults, model] = config.fields(["infer", "model"])?;
    let defaults = defaults.present().unwrap_or(&config_defaults);
    Ok(array![
        timeout.present().unwrap_or(&chosen_timeout(&config)?),
        provider.present().unwrap_or(&model.get("provider")?),
        model,
        providers,
        defaults.get("generation")?,
        defaults,
        strategies,
        cache,
        details.defined().unwrap_or(&defaults.get("errorDetails")?),
    ])
}

pub struct Setup {
    /// Absent unless the host chose one.
    pub timeout: Value,
    provider: Value,
    model: Value,
    providers: Value,
    generation: Value,
    defaults: Value,
    strategies: Value,
    /// A function, as most clients never need their cache to be made.
    cache: Value,
    pub has_error_details: bool,
}

impl Setup {
    /// Takes back what [`resolve`] gave.
    pub fn new(resolved: [Value; 9]) -> Self {
        let [timeout, provider, model, providers, generation, defaults, strategies, cache, details] =
            resolved;
        let has_error_details = details != false.into();
        Self {
            timeout,
            provider,
            model,
            providers,
            generation,
            defaults,
            strategies,
            cache,
            has_error_details,
        }
    }

    /// The input of a reasoning Node, which names no model, with the configured one.
    pub fn with_model(&self, input: &Value) -> Result<Value> {
        let problem = "No model is set: give the Node a model, or set DITTO_WORKER_INFER_MODEL_PROVIDER and DITTO_WORKER_INFER_MODEL";
        INPUT.ensure(!self.model.is_nullish(), problem)?;
        input.spread(&object! { "model" => &self.model })
    }

    /// The resolver, and what to ask it for: `name`, else the default provider's.
    pub fn provider_query(&self, name: &Value) -> [Value; 2] {
        [self.providers.clone(), name.present().unwrap_or(&self.provider).clone()]
    }

    /// `requested` over the default generation; `None` if there is no such default.
    pub fn default_generation(&self, requested: &Value) -> Result<Option<Value>> {
        self.generation.present().map(|defaults| defaults.spread(requested)).transpose()
    }

    /// The section of the defaults at `path`, or `undefined`.
    pub fn defaults(&self, path: &[&str]) -> Result<Value> {
        self.defaults.own_path(&path.iter().map(|&key| key.into()).collect::<Vec<_>>())
    }

    /// The price of `model` at its provider, else its price anywhere, else `undefined`.
    pub fn price(&self, model: &Model) -> Result<Value> {
        let prices = self.defaults(&["prices"])?;
        if prices.is_undefined() {
            return Ok(prices);
        }
        let provider = model.provider.clone().or_else(|| self.provider.as_text());
        let qualified = provider.map(|provider| format!("{provider}/{}", model.name).into());
        let own = qualified.map(|key| prices.own_path(&[key])).transpose()?;
        own.filter(Value::is_defined)
            .map_or_else(|| prices.own_path(std::slice::from_ref(&model.name)), Ok)
    }

    /// The host's strategy called `name`, or `undefined`.
    pub fn strategy(&self, name: &str) -> Result<Value> {
        self.strategies.own_path(&[name.into()])
    }

    pub fn cache(&self) -> Result<Value> {
        self.cache.call(&[])
    }
}
