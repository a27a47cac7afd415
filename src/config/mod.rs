//! Combines settings (behaviour) and the environment (credentials, endpoints, permissions) into a
//! `RuntimeConfig`. The two own different fields, so neither ever overrides the other.

pub mod environment;
pub mod settings;
pub mod yaml;

pub use environment::Environment;

use crate::error::Result;
use crate::value::Value;

pub const DEFAULT_TIMEOUT_MS: u32 = 30_000;
const DEFAULT_MAX_TURNS: u32 = 8;
const DEFAULT_LOOP_MAX_ITERATIONS: u32 = 32;

/// The config, sharing nothing with `settings`. Its `workspace` is not yet absolute.
///
/// Groups stay as they were written: each consumer has its own fallbacks.
pub fn load(environment: &Environment, settings: &Value) -> Result<Value> {
    settings::check(settings)?;
    let [runtime, workers, shared] = settings.copied()?.fields(["runtime", "workers", "shared"])?;
    let [timeout, turns, concurrency, iterations, execution, react] = runtime.fields([
        "timeoutMs",
        "maxTurns",
        "graphConcurrency",
        "loopMaxIterations",
        "sandbox",
        "react",
    ])?;
    let [infer, context, interaction, memory, retrieval] =
        workers.fields(["infer", "context", "interaction", "memory", "retrieval"])?;
    let deployment = environment.read(&shared.get("providers")?)?;
    Ok(object! {
        "environment" => deployment.stage,
        "workspace" => deployment.workspace,
        "model" => deployment.model,
        "providers" => deployment.providers,
        "timeoutIsChosen" =>? (timeout == DEFAULT_TIMEOUT_MS.into()).then_some(true),
        "timeoutMs" => or(timeout, DEFAULT_TIMEOUT_MS),
        "maxTurns" => or(turns, DEFAULT_MAX_TURNS),
        "graphConcurrency" => or(concurrency, f64::INFINITY),
        "loopMaxIterations" => or(iterations, DEFAULT_LOOP_MAX_ITERATIONS),
        "infer" => or(infer, object! {}),
        "context" => or(context, object! {}),
        "sandboxExecution" => or(execution, object! {}),
        "interaction" => or(interaction, object! {}),
        "memory" => or(memory, object! {}),
        "retrieval" => or(retrieval, object! {}),
        "react" => or(react, object! {}),
        "sandbox" => deployment.sandbox,
        "httpClient" =>? runtime.get("httpClient")?,
    })
}

/// The `timeoutMs` of a config if the host chose it, else `undefined`. Hosts also make a config by
/// spreading another, so any value but the default counts as chosen.
pub fn chosen_timeout(config: &Value) -> Result<Value> {
    let [timeout, is_chosen] = config.fields(["timeoutMs", "timeoutIsChosen"])?;
    Ok((is_chosen.is_truthy() || timeout != DEFAULT_TIMEOUT_MS.into()).then_some(timeout).into())
}

fn or(written: Value, fallback: impl Into<Value>) -> Value {
    if written.is_defined() { written } else { fallback.into() }
}

/// `^[a-z][a-z0-9_]*$`: what can be spelled inside the name of a variable.
fn is_provider_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}
