//! Every key that `ditto.yaml` may hold, and what each accepts. Only the first problem is reported.

use std::rc::Rc;

use Rule::{Check, Integer, Section};

use super::is_provider_name;
use crate::error::{Error, Result, ensure};
use crate::value::{MAX_SAFE_INTEGER, MAX_TIMEOUT_MS, Object, Text, Value};
use crate::workers::context::policy::Policy;
use crate::workers::infer::check::INPUT;
use crate::workers::infer::input::Generation;
use crate::workers::infer::providers::settings::encoded_query;
use crate::workers::infer::providers::{headers, retry};

/// The keys of a mapping, in stages. Stages are checked in turn, the keys of one as written.
type Stages = &'static [&'static [(&'static str, Rule)]];

#[derive(Clone, Copy)]
enum Rule {
    Integer(i64, i64),
    Section(Stages),
    /// Takes the dotted path and the value, and like a section is skipped for `undefined`.
    Check(fn(&str, &Value) -> Checked),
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
    &[("prices", Check(prices))],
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
    ("options", Check(|path, value| mapping(path, value, None).map(drop))),
    ("retry", Check(retry_policy)),
    ("concurrency", POSITIVE),
    ("headers", Check(|path, value| Ok(headers::extra(path, value).map(drop)?))),
    ("query", Check(|path, value| Ok(encoded_query(path, value).map(drop)?))),
]];

const RETRY: Stages = &[&[
    ("maxAttempts", Integer(1, retry::MAX_ATTEMPTS)),
    ("delayMs", TIMEOUT),
    ("maxDelayMs", TIMEOUT),
]];

/// The root is called `config` in messages, but its children's paths do not begin with that.
const ROOT_PATH: &str = "config";

/// A problem, and the keys that lead to it.
pub struct Violation {
    pub error: Error,
    pub path: Vec<Text>,
    /// If the last key is unknown, those that its mapping may have.
    pub known: Option<Vec<&'static str>>,
}

type Checked<T = ()> = Result<T, Violation>;

impl Violation {
    fn under(mut self, key: impl Into<Text>) -> Self {
        self.path.insert(0, key.into());
        self
    }
}

impl From<Error> for Violation {
    fn from(error: Error) -> Self {
        Self { error, path: Vec::new(), known: None }
    }
}

/// Checks a whole `RuntimeSettings` object.
pub fn check(settings: &Value) -> Result<()> {
    first_violation(settings).map_or(Ok(()), |violation| Err(violation.error))
}

pub fn first_violation(settings: &Value) -> Option<Violation> {
    section(ROOT_PATH, settings, ROOT).err()
}

/// Checks an `InferSettings` object as the section `workers.infer`.
pub fn check_infer(settings: &Value) -> Result<()> {
    section("workers.infer", settings, INFER).map_err(|violation| violation.error)
}

fn section(path: &str, value: &Value, stages: Stages) -> Checked {
    let known: Vec<_> = stages.iter().copied().flatten().map(|(name, _)| *name).collect();
    let written = mapping(path, value, Some(&known))?;
    for stage in stages {
        for (key, value) in written.iter() {
            let child =
                || if path == ROOT_PATH { key.to_string() } else { format!("{path}.{key}") };
            let checked = match stage.iter().find(|(name, _)| key == name).map(|(_, rule)| *rule) {
                Some(Integer(min, max))
                    if !value.as_integer().is_some_and(|n| (min..=max).contains(&n)) =>
                {
                    refuse(format!("{path}.{key} must be an integer in {min}..{max}"))
                }
                Some(Section(stages)) if value.is_defined() => section(&child(), value, stages),
                Some(Check(check)) if value.is_defined() => check(&child(), value),
                _ => Ok(()),
            };
            checked.map_err(|violation| violation.under(key))?;
        }
    }
    Ok(())
}

/// Without `known`, it may have any key that is not reserved.
fn mapping(path: &str, value: &Value, known: Option<&[&'static str]>) -> Checked<Rc<Object>> {
    let entries =
        value.entries()?.ok_or_else(|| Error::new(format!("{path} must be an object")))?;
    let is_reserved = |key: &str| matches!(key, "__proto__" | "constructor" | "prototype");
    let is_known = |key: &str| known.is_none_or(|known| known.contains(&key));
    if let Some(key) = entries.keys().find(|key| is_reserved(key) || !is_known(key)) {
        let error = Error::new(format!("Unknown setting: {path}.{key}"));
        let known = Some(known.unwrap_or_default().to_vec());
        return Err(Violation { error, path: vec![key.clone()], known });
    }
    Ok(entries)
}

fn refuse(problem: String) -> Checked {
    Err(Error::new(problem).into())
}

fn generation(path: &str, value: &Value) -> Checked {
    mapping(path, value, Some(&Generation::KEYS))?;
    Ok(Generation::read(INPUT, value).map(drop)?)
}

fn prices(path: &str, value: &Value) -> Checked {
    mapping(path, value, None)?.iter().try_for_each(|(model, written)| {
        price(&format!("{path}.{model}"), written).map_err(|violation| violation.under(model))
    })
}

fn price(path: &str, value: &Value) -> Checked {
    let known = ["input", "output", "cachedInput", "cacheWriteInput"];
    let written = mapping(path, value, Some(&known))?;
    for (at, key) in known.into_iter().enumerate() {
        let (rate, is_required) = (Value::from(written.get(key)), at < 2);
        if (is_required || rate.is_defined()) && !rate.as_finite().is_some_and(|it| it >= 0.0) {
            let problem = format!("{path}.{key} must be the price of a million tokens, 0 or more");
            return refuse(problem).map_err(|violation| violation.under(key));
        }
    }
    Ok(())
}

fn http_client(path: &str, value: &Value) -> Checked {
    let is_known = matches!(value.as_text().as_deref(), Some("fetch" | "native"));
    Ok(ensure(is_known, &format!("{path} must be fetch or native"))?)
}

fn context_policy(path: &str, value: &Value) -> Checked {
    let known = ["maxInlineBytes", "maxItems", "maxTokens", "duplicate", "missingRemoval"];
    let written = mapping(path, value, Some(&known))?;
    // Spreading keeps a written `null` or `undefined`, which is then refused.
    let defaults = Policy::resolve(&Value::Undefined)?.to_value();
    Ok(Policy::read(&defaults.spread(&Value::Object(written))?).map(drop)?)
}

/// Spreading a default of `null` makes `maxAttempts` required.
fn retry_policy(path: &str, value: &Value) -> Checked {
    let written = Value::Object(mapping(path, value, None)?);
    section(path, &object! { "maxAttempts" => Value::Null }.spread(&written)?, RETRY)
}

fn flag(path: &str, value: &Value) -> Checked {
    Ok(ensure(value.as_bool().is_some(), &format!("{path} must be true or false"))?)
}

fn key_prefix(path: &str, value: &Value) -> Checked {
    text_that(path, value, |prefix| !prefix.is_empty())
}

fn deliberation_mode(path: &str, value: &Value) -> Checked {
    text_that(path, value, |mode| matches!(mode, "select" | "merge" | "consensus" | "debate"))
}

fn text_that(path: &str, value: &Value, is_valid: fn(&str) -> bool) -> Checked {
    match value.as_text() {
        Some(text) if is_valid(&text) => Ok(()),
        _ => refuse(format!("Invalid {path}")),
    }
}

fn providers(path: &str, value: &Value) -> Checked {
    mapping(path, value, None)?.iter().try_for_each(|(name, written)| {
        provider(&format!("{path}.{name}"), name, written)
            .map_err(|violation| violation.under(name))
    })
}

fn provider(path: &str, name: &str, value: &Value) -> Checked {
    if !is_provider_name(name) {
        return refuse(format!("Invalid provider name: {name}"));
    }
    let Some(provider) = value.defined() else { return Ok(()) };
    section(path, provider, PROVIDER)?;
    let field = provider.get("maxTokensField")?;
    if field.is_defined()
        && !matches!(field.as_text().as_deref(), Some("max_tokens" | "max_completion_tokens"))
    {
        return Err(Violation::from(invalid_max_tokens_field(name)).under("maxTokensField"));
    }
    Ok(())
}

pub(super) fn invalid_max_tokens_field(provider: &str) -> Error {
    Error::new(format!("Invalid max tokens field: {provider}"))
}
