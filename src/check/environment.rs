//! The problems of the `DITTO_*` variables: those that fail the load, and those that it passes over.

use super::Problem;
use crate::config::environment::{
    Environment, NETWORK, PROVIDER_FIELDS, PROVIDERS, VARIABLES, provider_variable, retirement,
};
use crate::error::Result;
use crate::sandbox::policy::grants;
use crate::text::http_url;
use crate::text::spelling::did_you_mean;
use crate::value::{Text, Value};

/// No application has names of its own under these.
const OUR_PREFIXES: [&str; 2] = ["DITTO_SHARED_", "DITTO_RUNTIME_"];

/// `settings` have been checked.
pub fn problems(environment: &Environment, settings: &Value) -> Result<Vec<Problem>> {
    let tuning = settings.get("shared")?.get("providers")?;
    let failures = environment.failures(&tuning)?;
    let mut problems: Vec<_> =
        failures.iter().map(|error| Problem::of(error, "INVALID_VARIABLE")).collect();
    let providers = environment.list(PROVIDERS)?;
    problems.extend(mistyped(environment, &providers)?);
    problems.extend(curly_quoted(environment)?);
    for name in &providers {
        // One that cannot be read is among the failures.
        if let Ok(provider) = environment.provider(name, &Value::Undefined) {
            problems.extend(unreachable(environment, name, &provider)?);
        }
    }
    Ok(problems)
}

fn mistyped(environment: &Environment, providers: &[Text]) -> Result<Vec<Problem>> {
    let of_provider = |name| PROVIDER_FIELDS.map(|field| provider_variable(name, field));
    let known: Vec<String> = (VARIABLES.map(String::from).into_iter())
        .chain(providers.iter().flat_map(|name| of_provider(name)))
        .collect();
    let mut problems = Vec::new();
    for name in &environment.names {
        let is_unknown = name.to_uppercase().starts_with("DITTO_")
            && !known.iter().any(|it| it == name.as_str())
            && retirement(name).is_none();
        if !is_unknown || environment.nonempty(name)?.is_none() {
            continue;
        }
        let hint = match provider_of(name) {
            // People keep the keys of several providers, and list the one in use.
            Some(provider) if !providers.is_empty() => {
                let Some(guess) = did_you_mean(&provider, providers) else { continue };
                Some(format!("{PROVIDERS} does not list \"{provider}\"; {guess}"))
            }
            Some(provider) => Some(format!("add \"{provider}\" to {PROVIDERS}")),
            None => did_you_mean(name, &known),
        };
        if hint.is_some() || OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            let problem = Problem::new("UNKNOWN_VARIABLE", format!("{name} has no effect"));
            problems
                .push(Problem { variable: Some(name.clone()), ..problem.or_hint(hint).warning() });
        }
    }
    Ok(problems)
}

/// As when a line was copied from a page. Only straight quotes are taken off a value.
fn curly_quoted(environment: &Environment) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for name in environment.names.iter().filter(|name| name.starts_with("DITTO_")) {
        if environment.nonempty(name)?.is_some_and(|it| it.starts_with(['“', '”', '‘', '’', '„']))
        {
            let message = format!("the curly quotes of {name} are part of its value");
            let problem = Problem::new("INVALID_VARIABLE", message).or_hint(Some("remove them"));
            problems.push(Problem { variable: Some(name.clone()), ..problem.warning() });
        }
    }
    Ok(problems)
}

/// The provider that `variable` would configure, if that were listed.
fn provider_of(variable: &str) -> Option<String> {
    let rest = variable.strip_prefix("DITTO_SHARED_PROVIDER_")?;
    let name = PROVIDER_FIELDS.iter().find_map(|it| rest.strip_suffix(it)?.strip_suffix('_'))?;
    (name == name.to_uppercase()).then(|| name.to_lowercase())
}

fn unreachable(environment: &Environment, name: &str, provider: &Value) -> Result<Option<Problem>> {
    if provider.get("preset")?.is_defined() {
        return Ok(None);
    }
    let url = http_url::parse(&provider.get("baseUrl")?.to_js_string()?)?;
    let origin = url.origin().ascii_serialization();
    let granted = grants(&Value::from_iter(environment.list(NETWORK)?))?;
    let Some(origins) = granted else { return Ok(None) };
    if origins.items()?.unwrap_or_default().contains(&origin.as_str().into()) {
        return Ok(None);
    }
    let message = format!("the provider {name} is at {origin}, which is not permitted");
    let hint = format!("add {origin} to {NETWORK}, with no path or trailing slash");
    let problem = Problem::new("ORIGIN_NOT_PERMITTED", message).or_hint(Some(hint)).warning();
    let variable = if environment.nonempty(NETWORK)?.is_some() { NETWORK } else { PROVIDERS };
    Ok(Some(Problem { variable: Some(variable.into()), ..problem }))
}
