//! The `DITTO_*` variables. Messages name a variable or a provider, and never quote a secret.

use super::is_provider_name;
use super::settings::invalid_max_tokens_field;
use crate::error::{Error, Result};
use crate::text::http_url;
use crate::value::{Object, Text, Value, json};
use crate::workers::infer::providers::headers;
use crate::workers::infer::providers::presets::{self, Preset};

const STAGE: &str = "DITTO_RUNTIME_ENV";
const WORKSPACE: &str = "DITTO_RUNTIME_WORKSPACE";
pub const PROVIDERS: &str = "DITTO_SHARED_PROVIDERS";
const MODEL_PROVIDER: &str = "DITTO_WORKER_INFER_MODEL_PROVIDER";
const MODEL: &str = "DITTO_WORKER_INFER_MODEL";
const TOOLS: &str = "DITTO_SHARED_SANDBOX_ALLOW_TOOLS";
const MCP: &str = "DITTO_SHARED_SANDBOX_ALLOW_MCP";
const SKILLS: &str = "DITTO_SHARED_SANDBOX_ALLOW_SKILLS";
pub const NETWORK: &str = "DITTO_SHARED_SANDBOX_ALLOW_NETWORK";
const READ: &str = "DITTO_SHARED_SANDBOX_ALLOW_READ";
const WRITE: &str = "DITTO_SHARED_SANDBOX_ALLOW_WRITE";
const EXECUTE: &str = "DITTO_SHARED_SANDBOX_ALLOW_EXECUTE";

/// All but a provider's. The last ones are read by the log and by hosts, not by the loader.
pub const VARIABLES: [&str; 19] = [
    STAGE,
    WORKSPACE,
    PROVIDERS,
    MODEL_PROVIDER,
    MODEL,
    TOOLS,
    MCP,
    SKILLS,
    NETWORK,
    READ,
    WRITE,
    EXECUTE,
    "DITTO_LOG",
    "DITTO_TRANSPORT_HTTP_WORKER_TOKEN",
    "DITTO_WORKER_CONTEXT_REDIS_URL",
    "DITTO_WORKER_INTERACTION_BRAVE_SEARCH_API_KEY",
    "DITTO_WORKER_RETRIEVAL_EMBEDDING_API_KEY",
    "DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL",
    "DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL",
];

pub const PROVIDER_FIELDS: [&str; 6] =
    ["PRESET", "KIND", "BASE_URL", "API_KEY", "MODEL", "HEADERS"];

pub fn provider_variable(provider: &str, field: &str) -> String {
    format!("DITTO_SHARED_PROVIDER_{}_{field}", provider.to_uppercase())
}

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
        self.names.iter().try_for_each(|name| self.refuse_retired(name))?;
        let stage = self.stage()?;
        let providers = self.providers(tuning)?;
        let origins = self.origins(&providers)?;
        Ok(Deployment {
            stage,
            workspace: self.get(WORKSPACE)?.unwrap_or_default(),
            model: self.model()?,
            providers,
            sandbox: object! {
                "tools" => Value::from_iter(self.list(TOOLS)?),
                "mcp" => Value::from_iter(self.list(MCP)?),
                "skills" => Value::from_iter(self.list(SKILLS)?),
                "network" => Value::from_iter(origins),
                "read" => self.flag(READ)?,
                "write" => self.flag(WRITE)?,
                "execute" => self.flag(EXECUTE)?,
            },
        })
    }

    /// Whatever `read` could fail with, rather than only the first.
    pub fn failures(&self, tuning: &Value) -> Result<Vec<Error>> {
        let providers = self.list(PROVIDERS)?;
        let retired = self.names.iter().map(|name| self.refuse_retired(name).err());
        let provider = |at| self.listed_provider(&providers, at, tuning).err();
        let failures = retired
            .chain([self.stage().err()])
            .chain((0..providers.len()).map(provider))
            .chain([self.model().err()])
            .chain([READ, WRITE, EXECUTE].map(|name| self.flag(name).err()));
        Ok(failures.flatten().collect())
    }

    fn refuse_retired(&self, name: &str) -> Result<()> {
        match retirement(name) {
            Some(advice) if self.get(name)?.is_some() => Err(invalid(name, advice, None)),
            _ => Ok(()),
        }
    }

    fn stage(&self) -> Result<Text> {
        let stage = self.get(STAGE)?.unwrap_or("development".into());
        if !matches!(&*stage, "development" | "test" | "production") {
            let hint = "expected development, test or production";
            return Err(invalid(STAGE, format!("Invalid {STAGE}"), Some(hint)));
        }
        Ok(stage)
    }

    fn providers(&self, tuning: &Value) -> Result<Object> {
        let names = self.list(PROVIDERS)?;
        let entry =
            |(at, name): (_, &Text)| Ok((name.clone(), self.listed_provider(&names, at, tuning)?));
        names.iter().enumerate().map(entry).collect()
    }

    fn listed_provider(&self, names: &[Text], at: usize, tuning: &Value) -> Result<Value> {
        let name = &names[at];
        if !is_provider_name(name) || names[..at].contains(name) {
            let hint = "list each once, in lower-case letters, digits and _, with commas between";
            let message = format!("Invalid or duplicate provider: {name}");
            return Err(invalid(PROVIDERS, message, Some(hint)));
        }
        self.provider(name, &tuning.own_path(std::slice::from_ref(name))?)
    }

    pub fn provider(&self, name: &str, tuning: &Value) -> Result<Value> {
        let variable = |field| provider_variable(name, field);
        let preset = self.preset(name)?;
        let (kind, written) = self.endpoint(name, preset)?;
        let url = base_url(name, &written).map_err(|error| {
            let hint = "expected an http(s) URL without credentials, query or fragment";
            error.with_detail(object! { "variable" => variable("BASE_URL"), "hint" => hint })
        })?;
        let [max_tokens_field, options, retry, concurrency, headers, query] = tuning.fields([
            "maxTokensField",
            "options",
            "retry",
            "concurrency",
            "headers",
            "query",
        ])?;
        if max_tokens_field.is_defined() && kind != "openai-compatible" {
            return Err(invalid_max_tokens_field(name));
        }
        Ok(object! {
            "preset" =>? preset.map(|preset| preset.name),
            "kind" => kind,
            "baseUrl" => url,
            "apiKey" =>? self.nonempty(&variable("API_KEY"))?,
            "model" =>? self.nonempty(&variable("MODEL"))?,
            "maxTokensField" =>? max_tokens_field,
            "providerOptions" =>? options,
            "retry" =>? retry,
            "concurrency" =>? concurrency,
            "headers" =>? self.headers(&variable("HEADERS"), headers)?,
            "query" =>? query,
        })
    }

    fn preset(&self, provider: &str) -> Result<Option<&'static Preset>> {
        let variable = provider_variable(provider, "PRESET");
        let Some(name) = self.nonempty(&variable)? else { return Ok(None) };
        let unknown = || {
            invalid(
                &variable,
                format!("The provider {provider} has an unknown preset"),
                Some(&presets::expected()),
            )
        };
        presets::find(&name).ok_or_else(unknown).map(Some)
    }

    /// The kind and the base URL as written, else the preset's, else the kind's usual vendor's.
    fn endpoint(&self, provider: &str, preset: Option<&Preset>) -> Result<(Text, Text)> {
        let [kind_variable, url_variable] =
            ["KIND", "BASE_URL"].map(|it| provider_variable(provider, it));
        let read = |name| if preset.is_some() { self.nonempty(name) } else { self.get(name) };
        let kind = read(&kind_variable)?
            .unwrap_or(preset.map_or("openai-compatible", |it| it.kind).into());
        let vendor = match &*kind {
            "openai-compatible" | "openai-responses" => "openai",
            vendor @ ("anthropic" | "gemini") => vendor,
            _ => {
                let hint =
                    Some("expected openai-compatible, openai-responses, anthropic or gemini");
                return Err(invalid(
                    &kind_variable,
                    format!("Invalid provider kind: {provider}"),
                    hint,
                ));
            }
        };
        let usual = preset.or(presets::find(vendor)).and_then(|preset| preset.base_url);
        let url = read(&url_variable)?.or(usual.map(Text::from)).ok_or_else(|| {
            let hint = Some("for Azure, that is https://<resource>.openai.azure.com/openai/v1");
            invalid(&url_variable, format!("The preset of {provider} needs {url_variable}"), hint)
        })?;
        Ok((kind, url))
    }

    /// The origins that are listed, and that of each provider with a preset.
    fn origins(&self, providers: &Object) -> Result<Vec<Text>> {
        let mut origins = self.list(NETWORK)?;
        for provider in providers.values() {
            let [preset, url] = provider.fields(["preset", "baseUrl"])?;
            let origin =
                Text::from(http_url::parse(&url.to_js_string()?)?.origin().ascii_serialization());
            if preset.is_defined() && !origins.contains(&origin) {
                origins.push(origin);
            }
        }
        Ok(origins)
    }

    /// The headers of the settings, overlaid by those that `variable` holds as a JSON object.
    fn headers(&self, variable: &str, written: Value) -> Result<Value> {
        let Some(text) = self.nonempty(variable)? else { return Ok(written) };
        let secret = json::parse(&text).ok().filter(Value::is_object);
        let secret = secret
            .ok_or_else(|| invalid(variable, format!("{variable} must be a JSON object"), None))?;
        headers::extra(variable, &secret)?;
        written.spread(&secret)
    }

    fn model(&self) -> Result<Option<Value>> {
        match (self.nonempty(MODEL_PROVIDER)?, self.nonempty(MODEL)?) {
            (None, None) => Ok(None),
            (Some(provider), Some(model)) if self.list(PROVIDERS)?.contains(&provider) => {
                Ok(Some(object! { "provider" => provider, "model" => model }))
            }
            (Some(provider), Some(_)) => {
                let message = format!("Default provider is not configured: {provider}");
                Err(invalid(MODEL_PROVIDER, message, Some(&format!("add it to {PROVIDERS}"))))
            }
            (provider, _) => {
                let given = if provider.is_some() { MODEL_PROVIDER } else { MODEL };
                Err(invalid(given, format!("Set {MODEL_PROVIDER} and {MODEL} together"), None))
            }
        }
    }

    /// An empty string is a value.
    fn get(&self, name: &str) -> Result<Option<Text>> {
        self.variables.get(name)?.present().map(Value::to_js_string).transpose()
    }

    pub fn nonempty(&self, name: &str) -> Result<Option<Text>> {
        Ok(self.get(name)?.filter(|value| !value.is_empty()))
    }

    pub fn list(&self, name: &str) -> Result<Vec<Text>> {
        let value = self.get(name)?.unwrap_or_default();
        let pieces = value.split(',').map(|piece| piece.trim_matches(Text::is_space));
        Ok(pieces.filter(|piece| !piece.is_empty()).map(Text::from).collect())
    }

    fn flag(&self, name: &str) -> Result<bool> {
        match self.get(name)?.map(|it| it.to_ascii_lowercase()).as_deref() {
            Some("true") => Ok(true),
            Some("false") | None => Ok(false),
            Some(_) => Err(invalid(name, format!("{name} must be true or false"), None)),
        }
    }
}

/// A plain `Error` for a host. The detail is for `ditto check`.
fn invalid(variable: &str, message: String, hint: Option<&str>) -> Error {
    Error::detailed("Error", message, object! { "variable" => variable, "hint" =>? hint })
}

/// What to tell someone who still sets a variable of an earlier release.
pub fn retirement(variable: &str) -> Option<String> {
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
    let unreadable = |_| {
        let problem = format!("Invalid URL in {}", provider_variable(provider, "BASE_URL"));
        Error::coded("TypeError", "ERR_INVALID_URL", problem)
    };
    let url = http_url::parse(written).map_err(unreadable)?;
    if !http_url::is_base(&url) {
        return Err(Error::new(format!("Invalid provider URL: {provider}")));
    }
    Ok(http_url::prefix(&url).to_owned())
}
