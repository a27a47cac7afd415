//! Holding a provider's reply to the request it was given. A breach is never repaired.

use super::Context;
use super::errors::invalid_output;
use super::ports::SearchProvider;
use super::request::{Target, optional_name, optional_object};
use crate::error::{Error, Result};
use crate::value::{Text, Value};

/// A reply that passed the check.
pub struct Output {
    /// The provider's own array.
    pub list: Value,
    pub candidates: Vec<Candidate>,
    pub metadata: Value,
    target: Value,
    strategy: Value,
}

pub struct Candidate {
    /// The provider's own object.
    pub item: Value,
    pub score: Value,
    pub metadata: Value,
    pub source: Value,
    pub source_target: Option<Text>,
    /// Its `id`, or else its `source.ref`.
    pub name: Option<Text>,
}

impl From<Output> for Value {
    fn from(output: Output) -> Self {
        object! {
            "candidates" => output.list,
            "target" => output.target,
            "strategy" =>? output.strategy,
            "metadata" =>? output.metadata,
        }
    }
}

/// Searches, unless the signal is aborted before or after, and checks the reply.
pub async fn searched(
    provider: &impl SearchProvider,
    request: Value,
    context: &Context,
) -> Result<Output> {
    context.signal.check()?;
    let expected = Expected::of(&request)?;
    let reply = provider.search(request, context).await?;
    context.signal.check()?;
    expected.check(&reply)
}

/// What a request demands of its reply. It is read first, as a provider may change the request.
pub struct Expected {
    /// `None` if the target is invalid. Inherited fields count here, though the copy lacks them.
    identity: Option<Target>,
    target: Value,
    strategy: Value,
    limit: Option<f64>,
}

impl Expected {
    pub fn of(request: &Value) -> Result<Self> {
        let [target, strategy, limit] = request.fields(["target", "strategy", "limit"])?;
        let (identity, target) = (Target::checked(&target).ok(), target.spread(&object! {})?);
        Ok(Self { identity, target, strategy, limit: limit.as_number() })
    }

    pub fn check(self, reply: &Value) -> Result<Output> {
        self.read(reply).map_err(|_| invalid())
    }

    /// Checks candidates that were mapped from a backend's own kind of reply.
    pub fn check_candidates(self, list: Value) -> Result<Output> {
        let output = require(self.identity.is_some())
            .and_then(|()| self.output(list, &Value::Undefined, Value::Undefined));
        output.map_err(|_| invalid())
    }

    fn read(self, reply: &Value) -> Result<Output> {
        let [list, target, strategy, metadata] =
            reply.fields(["candidates", "target", "strategy", "metadata"])?;
        require(reply.is_object() && Some(Target::checked(&target)?) == self.identity)?;
        self.output(list, &strategy, metadata)
    }

    fn output(self, list: Value, strategy: &Value, metadata: Value) -> Result<Output> {
        let named = optional_name(strategy, "strategy")?;
        require(
            named.is_none() || self.strategy.is_undefined() || named == self.strategy.as_text(),
        )?;
        optional_object(&metadata)?;
        let candidates = candidates(&list)?;
        require(self.limit.is_none_or(|limit| candidates.len() as f64 <= limit))?;
        let strategy = named.map_or(self.strategy, Value::from);
        Ok(Output { list, candidates, metadata, target: self.target, strategy })
    }
}

fn candidates(list: &Value) -> Result<Vec<Candidate>> {
    let rows =
        list.rows(["id", "score", "metadata", "source"], ["content"])?.ok_or_else(invalid)?;
    let sources: Value = rows.iter().map(|(_, [.., source], _)| source).collect();
    let sources = sources.rows(["target", "ref"], [])?.unwrap_or_default();
    let mut candidates = Vec::with_capacity(rows.len());
    for (row, (_, [target, reference], [])) in rows.into_iter().zip(sources) {
        let (item, [id, score, metadata, source], [has_content]) = row;
        require(item.is_object() && has_content && is_score(&score))?;
        optional_object(&metadata)?;
        optional_object(&source)?;
        let source_target = optional_name(&target, "source.target")?;
        let name = optional_name(&id, "id")?.or(optional_name(&reference, "source.ref")?);
        candidates.push(Candidate { item, score, metadata, source, source_target, name });
    }
    Ok(candidates)
}

/// Whether an optional score is absent or finite.
pub fn is_score(score: &Value) -> bool {
    score.is_undefined() || score.as_finite().is_some()
}

fn require(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid()) }
}

pub fn invalid() -> Error {
    invalid_output("Retrieval backend returned an invalid result")
}
