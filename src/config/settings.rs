//! Every key that `ditto.yaml` may hold, and what each accepts. Only the first problem is reported.

use std::rc::Rc;

use Rule::{Check, Integer, Section};

use super::is_provider_name;
use crate::error::{Error, Result, ensure};
use crate::value::{MAX_SAFE_INTEGER, Object, Value};
use crate::workers::context::policy::Policy;
use crate::workers::infer::check::INPUT;
use crate::workers::infer::input::Generation;
use crate::workers::infer::providers::{headers, retry};

/// The longest delay that a timer takes.
pub const MAX_TIMEOUT_MS: i64 = i32::MAX as i64;

/// The keys of a mapping, in stages. Stages are checked in turn, the keys of one as written.
type Stages = &'static [&'static [(&'static str, Rule)]];

#[derive(Clone, Copy)]
enum Rule {
    Integer(i64, i64),
    Section(Stages),
    /// Takes the dotted path and the value, and like a section is skipped for `undefined`.
    Check(fn(&str, &Value) -> Result<()>),
}

const POSITIVE: Rule = Integer(1, MAX_SAFE_INTEGER);
const TIMEOUT: Rule = Integer(1, MAX_TIMEOUT_MS);
const LIMIT: Rule = Integer(1, 10_000);
const BODY_BYTES: Rule = Integer(1, 16 << 20);
const ROUNDS: Rule = Integer(1, 64);
const BRANCHES: Rule = Integer(1, 16);
const PARALLEL: (&str, Rule) = ("parallel", Check(flag));

const ROOT: Stages = &[
    &[("runtime", Section(RUNTIME))],
    &[("workers", Section(WORKERS))],
    &[("shared", Section(&[&[("providers", Check(providers))]]))],
];

const RUNTIME: Stages = &[
    &[("sandbox", Section(&[&[("timeoutMs", TIMEOUT), ("maxOutputBytes", BODY_BYTES)]]))],
    &[
        ("timeoutMs", TIMEOUT),
        ("maxTurns", POSITIVE),
        ("graphConcurrency", POSITIVE),
        ("loopMaxIterations", POSITIVE),
    ],
    &[("react", Section(REACT))],
    &[("httpClient", Check(http_client))],
];

const REACT: Stages =
    &[&[("maxActionCalls", Integer(0, MAX_SAFE_INTEGER)), ("maxTotalTokens", POSITIVE)]];

const WORKERS: Stages = &[
    &[("context", Section(CONTEXT))],
    &[("interaction", Section(INTERACTION))],
    &[("retrieval", Section(RETRIEVAL))],
    &[("memory", Section(&[&[("queryLimit", LIMIT), ("searchLimit", LIMIT)]]))],
    &[("infer", Section(INFER))],
];

const CONTEXT: Stages = &[
    &[("localCache", Section(&[&[("ttlMs", TIMEOUT), ("maxEntries", POSITIVE)]]))],
    &[("queue", Section(&[&[("maxPending", POSITIVE)]]))],
    &[("policy", Check(context_policy))],
    &[("cache", Section(&[&[("ttlMs", TIMEOUT)], &[("keyPrefix", Check(key_prefix))]]))],
];

const INTERACTION: Stages = &[
    &[("commands", Section(COMMANDS))],
    &[("webSearch", Section(&[&[("timeoutMs", TIMEOUT), ("maxResponseBytes", BODY_BYTES)]]))],
];

const COMMANDS: Stages = &[&[
    ("maxEntries", LIMIT),
    ("maxOutputBytes", Integer(1, 1 << 20)),
    ("maxErrorBytes", Integer(1, 1 << 16)),
]];

const RETRIEVAL: Stages = &[
    &[("searchLimit", LIMIT)],
    &[("embedding", Section(&[&[("batchSize", Integer(1, 2048)), ("dimensions", POSITIVE)]]))],
    &[("hybrid", Section(&[&[("candidateLimit", LIMIT), ("rrfK", POSITIVE)]]))],
    &[("rerank", Section(&[&[("candidateLimit", LIMIT)]]))],
];

const INFER: Stages = &[
    &[("generation", Check(generation))],
    &[("deliberate", Section(DELIBERATE))],
    &[("constraints", Section(CONSTRAINTS))],
    &[("strategies", Section(STRATEGIES))],
    &[("errorDetails", Check(flag))],
];

const DELIBERATE: Stages = &[
    &[("mode", Check(deliberation_mode))],
    &[("selectCount", POSITIVE)],
    &[("generation", Check(generation))],
];

const CONSTRAINTS: Stages =
    &[&[("maxSteps", POSITIVE), ("maxTotalTokens", POSITIVE), ("timeoutMs", TIMEOUT)]];

const STRATEGIES: Stages = &[&[
    ("cot", Section(&[&[("rounds", ROUNDS)]])),
    ("long-cot", Section(&[&[("rounds", ROUNDS)]])),
    (
        "tot",
        Section(&[&[
            ("breadth", BRANCHES),
            ("depth", BRANCHES),
            ("beamWidth", BRANCHES),
            PARALLEL,
        ]]),
    ),
    ("got", Section(&[&[("breadth", BRANCHES), ("depth", BRANCHES), PARALLEL]])),
    ("self-consistency", Section(&[&[("candidates", BRANCHES), PARALLEL]])),
]];

/// `providers` checks `maxTokensField`, as its message names the provider.
const PROVIDER: Stages = &[&[
    ("maxTokensField", Check(|_, _| Ok(()))),
    ("options", Check(|path, value| mapping(path, value, |_| true).map(drop))),
    ("retry", Check(retry_policy)),
    ("concurrency", POSITIVE),
    ("headers", Check(|path, value| headers::extra(path, value).map(drop))),
]];

const RETRY: Stages = &[&[
    ("maxAttempts", Integer(1, retry::MAX_ATTEMPTS)),
    ("delayMs", TIMEOUT),
    ("maxDelayMs", TIMEOUT),
]];

/// The root is called `config` in messages, but its children's paths do not begin with that.
const ROOT_PATH: &str = "config";

/// Checks a whole `RuntimeSettings` object.
pub fn check(settings: &Value) -> Result<()> {
    section(ROOT_PATH, settings, ROOT)
}

/// Checks an `InferSettings` object as the section `workers.infer`.
pub fn check_infer(settings: &Value) -> Result<()> {
    section("workers.infer", settings, INFER)
}

fn section(path: &str, value: &Value, stages: Stages) -> Result<()> {
    let rule_in = |stage: &[(&str, Rule)], key: &str| {
        stage.iter().find(|(name, _)| *name == key).map(|(_, rule)| *rule)
    };
    let written = mapping(path, value, |key| stages.iter().any(|s| rule_in(s, key).is_some()))?;
    for stage in stages {
        for (key, value) in written.iter() {
            let child =
                || if path == ROOT_PATH { key.to_string() } else { format!("{path}.{key}") };
            match rule_in(stage, key) {
                Some(Integer(min, max))
                    if !value.as_integer().is_some_and(|n| (min..=max).contains(&n)) =>
                {
                    let problem = format!("{path}.{key} must be an integer in {min}..{max}");
                    return Err(Error::new(problem));
                }
                Some(Section(stages)) if value.is_defined() => section(&child(), value, stages)?,
                Some(Check(check)) if value.is_defined() => check(&child(), value)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn mapping(path: &str, value: &Value, is_known: impl Fn(&str) -> bool) -> Result<Rc<Object>> {
    let entries =
        value.entries()?.ok_or_else(|| Error::new(format!("{path} must be an object")))?;
    let is_reserved = |key: &str| matches!(key, "__proto__" | "constructor" | "prototype");
    if let Some(key) = entries.keys().find(|key| is_reserved(key) || !is_known(key)) {
        return Err(Error::new(format!("Unknown setting: {path}.{key}")));
    }
    Ok(entries)
}

fn generation(path: &str, value: &Value) -> Result<()> {
    mapping(path, value, |key| {
        matches!(key, "temperature" | "topP" | "topK" | "maxTokens" | "seed" | "stop")
    })?;
    Generation::read(INPUT, value).map(drop)
}

fn http_client(path: &str, value: &Value) -> Result<()> {
    let is_known = matches!(value.as_text().as_deref(), Some("fetch" | "native"));
    ensure(is_known, &format!("{path} must be fetch or native"))
}

fn context_policy(path: &str, value: &Value) -> Result<()> {
    let written = mapping(path, value, |key| {
        matches!(key, "maxInlineBytes" | "maxItems" | "maxTokens" | "duplicate" | "missingRemoval")
    })?;
    // Spreading keeps a written `null` or `undefined`, which is then refused.
    let defaults = Policy::resolve(&Value::Undefined)?.to_value();
    Policy::read(&defaults.spread(&Value::Object(written))?).map(drop)
}

/// Spreading a default of `null` makes `maxAttempts` required.
fn retry_policy(path: &str, value: &Value) -> Result<()> {
    let written = Value::Object(mapping(path, value, |_| true)?);
    section(path, &object! { "maxAttempts" => Value::Null }.spread(&written)?, RETRY)
}

fn flag(path: &str, value: &Value) -> Result<()> {
    value.as_bool().map(drop).ok_or_else(|| Error::new(format!("{path} must be true or false")))
}

fn key_prefix(path: &str, value: &Value) -> Result<()> {
    text_that(path, value, |prefix| !prefix.is_empty())
}

fn deliberation_mode(path: &str, value: &Value) -> Result<()> {
    text_that(path, value, |mode| matches!(mode, "select" | "merge" | "consensus" | "debate"))
}

fn text_that(path: &str, value: &Value, is_valid: fn(&str) -> bool) -> Result<()> {
    match value.as_text() {
        Some(text) if is_valid(&text) => Ok(()),
        _ => Err(Error::new(format!("Invalid {path}"))),
    }
}

fn providers(path: &str, value: &Value) -> Result<()> {
    for (name, provider) in mapping(path, value, |_| true)?.iter() {
        if !is_provider_name(name) {
            return Err(Error::new(format!("Invalid provider name: {name}")));
        }
        let Some(provider) = provider.defined() else { continue };
        let path = format!("{path}.{name}");
        section(&path, provider, PROVIDER)?;
        let field = provider.get("maxTokensField")?;
        if field.is_defined()
            && !matches!(field.as_text().as_deref(), Some("max_tokens" | "max_completion_tokens"))
        {
            return Err(invalid_max_tokens_field(name));
        }
    }
    Ok(())
}

pub(super) fn invalid_max_tokens_field(provider: &str) -> Error {
    Error::new(format!("Invalid max tokens field: {provider}"))
}
