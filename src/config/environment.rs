//! The `DITTO_*` variables. Messages name a variable or a provider, and never quote a secret.

use super::is_provider_name;
use super::settings::invalid_max_tokens_field;
use crate::error::{Error, Result};
use crate::http_url;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::providers::headers;

/// The host's own `env` object, which need not be the process's.
pub struct Environment {
    pub variables: Value,
    /// The keys of `variables`, so that no value is read but those we use.
    pub names: Vec<Text>,
}

/// The part of a `RuntimeConfig` that comes from the environment.
pub(super) struct Deployment {
    pub stage: Text,
    pub workspace: Text,
    pub model: Option<Value>,
    pub providers: Object,
    pub sandbox: Value,
}

impl Environment {
    /// `tuning` is the checked section `shared.providers`.
    pub(super) fn read(&self, tuning: &Value) -> Result<Deployment> {
        self.refuse_retired_names()?;
        let stage = self.get("DITTO_RUNTIME_ENV")?.unwrap_or("development".into());
        if !matches!(&*stage, "development" | "test" | "production") {
            return Err(Error::new("Invalid DITTO_RUNTIME_ENV"));
        }
        let providers = self.providers(tuning)?;
        Ok(Deployment {
            stage,
            workspace: self.get("DITTO_RUNTIME_WORKSPACE")?.unwrap_or_default(),
            model: self.model(&providers)?,
            providers,
            sandbox: object! {
                "tools" => Value::from_iter(self.list("DITTO_SHARED_SANDBOX_ALLOW_TOOLS")?),
                "mcp" => Value::from_iter(self.list("DITTO_SHARED_SANDBOX_ALLOW_MCP")?),
                "skills" => Value::from_iter(self.list("DITTO_SHARED_SANDBOX_ALLOW_SKILLS")?),
                "network" => Value::from_iter(self.list("DITTO_SHARED_SANDBOX_ALLOW_NETWORK")?),
                "read" => self.flag("DITTO_SHARED_SANDBOX_ALLOW_READ")?,
                "write" => self.flag("DITTO_SHARED_SANDBOX_ALLOW_WRITE")?,
                "execute" => self.flag("DITTO_SHARED_SANDBOX_ALLOW_EXECUTE")?,
            },
        })
    }

    fn refuse_retired_names(&self) -> Result<()> {
        for name in &self.names {
            if let Some(advice) = retirement(name)
                && self.get(name)?.is_some()
            {
                return Err(Error::new(advice));
            }
        }
        Ok(())
    }

    fn providers(&self, tuning: &Value) -> Result<Object> {
        let mut providers = Object::default();
        for name in self.list("DITTO_SHARED_PROVIDERS")? {
            if !is_provider_name(&name) || providers.contains_key(&name) {
                return Err(Error::new(format!("Invalid or duplicate provider: {name}")));
            }
            let provider = self.provider(&name, &tuning.own_path(std::slice::from_ref(&name))?)?;
            providers.insert(name, provider);
        }
        Ok(providers)
    }

    fn provider(&self, name: &str, tuning: &Value) -> Result<Value> {
        let variable = |field| format!("DITTO_SHARED_PROVIDER_{}_{field}", name.to_uppercase());
        let kind = self.get(&variable("KIND"))?.unwrap_or("openai-compatible".into());
        let vendor_url = match &*kind {
            "openai-compatible" => "https://api.openai.com/v1",
            "anthropic" => "https://api.anthropic.com/v1",
            "gemini" => "https://generativelanguage.googleapis.com/v1beta",
            _ => return Err(Error::new(format!("Invalid provider kind: {name}"))),
        };
        let url = base_url(name, &self.get(&variable("BASE_URL"))?.unwrap_or(vendor_url.into()))?;
        let [max_tokens_field, options, retry, concurrency, headers] =
            tuning.fields(["maxTokensField", "options", "retry", "concurrency", "headers"])?;
        if max_tokens_field.is_defined() && kind != "openai-compatible" {
            return Err(invalid_max_tokens_field(name));
        }
        Ok(object! {
            "kind" => kind,
            "baseUrl" => url,
            "apiKey" =>? self.nonempty(&variable("API_KEY"))?,
            "model" =>? self.nonempty(&variable("MODEL"))?,
            "maxTokensField" =>? max_tokens_field,
            "providerOptions" =>? options,
            "retry" =>? retry,
            "concurrency" =>? concurrency,
            "headers" =>? self.headers(&variable("HEADERS"), headers)?,
        })
    }

    /// The headers of the settings, overlaid by those that `variable` holds as a JSON object.
    fn headers(&self, variable: &str, written: Value) -> Result<Value> {
        let Some(text) = self.nonempty(variable)? else { return Ok(written) };
        let secret = json::parse(&text).ok().filter(Value::is_object);
        let secret =
            secret.ok_or_else(|| Error::new(format!("{variable} must be a JSON object")))?;
        headers::extra(variable, &secret)?;
        written.spread(&secret)
    }

    fn model(&self, providers: &Object) -> Result<Option<Value>> {
        const PROVIDER: &str = "DITTO_WORKER_INFER_MODEL_PROVIDER";
        const MODEL: &str = "DITTO_WORKER_INFER_MODEL";
        match (self.nonempty(PROVIDER)?, self.nonempty(MODEL)?) {
            (None, None) => Ok(None),
            (Some(provider), Some(model)) if providers.contains_key(&provider) => {
                Ok(Some(object! { "provider" => provider, "model" => model }))
            }
            (Some(provider), Some(_)) => {
                Err(Error::new(format!("Default provider is not configured: {provider}")))
            }
            _ => Err(Error::new(format!("Set {PROVIDER} and {MODEL} together"))),
        }
    }

    /// An empty string is a value.
    fn get(&self, name: &str) -> Result<Option<Text>> {
        self.variables.get(name)?.present().map(Value::to_js_string).transpose()
    }

    fn nonempty(&self, name: &str) -> Result<Option<Text>> {
        Ok(self.get(name)?.filter(|value| !value.is_empty()))
    }

    fn list(&self, name: &str) -> Result<Vec<Text>> {
        let value = self.get(name)?.unwrap_or_default();
        let pieces = value.split(',').map(|piece| piece.trim_matches(Text::is_space));
        Ok(pieces.filter(|piece| !piece.is_empty()).map(Text::from).collect())
    }

    fn flag(&self, name: &str) -> Result<bool> {
        match self.get(name)?.as_deref() {
            Some("true") => Ok(true),
            Some("false") | None => Ok(false),
            Some(_) => Err(Error::new(format!("{name} must be true or false"))),
        }
    }
}

/// What to tell someone who still sets a variable of an earlier release.
fn retirement(variable: &str) -> Option<String> {
    let name = variable.strip_prefix("DITTO_")?;
    let of_provider = name.strip_prefix("SHARED_").unwrap_or(name).strip_prefix("PROVIDER_");
    let is_tuning = |suffix| of_provider?.strip_suffix(suffix).filter(|name| !name.is_empty());
    if matches!(name, "TIMEOUT_MS" | "MAX_TURNS")
        || is_tuning("_OPTIONS").or(is_tuning("_MAX_TOKENS_FIELD")).is_some()
    {
        return Some(format!("{variable} moved to ditto.yaml; remove it from env"));
    }
    let is_legacy = name.starts_with("PROVIDER_")
        || name.starts_with("ALLOW_")
        || ["ENV", "WORKSPACE", "PROVIDERS", "MODEL_PROVIDER", "MODEL", "WORKER_TOKEN"]
            .contains(&name);
    let advice = "use the runtime/shared/worker/transport prefixes in .env.example";
    is_legacy.then(|| format!("Legacy env key {variable}; {advice}"))
}

fn base_url(provider: &str, written: &Text) -> Result<String> {
    let url = http_url::parse(written)?;
    if !http_url::is_base(&url) {
        return Err(Error::new(format!("Invalid provider URL: {provider}")));
    }
    Ok(http_url::prefix(&url).to_owned())
}
