//! Hybrid search: several searches at once, joined by weighted reciprocal rank fusion.

use futures_util::future::join_all;
use indexmap::IndexMap;

use super::Context;
use super::defaults::{Pool, RRF_K};
use super::errors::{invalid_input, invalid_output, require};
use super::output::{Candidate, Output, searched};
use crate::error::Result;
use crate::value::{Object, Text, Value, json};

pub struct Branch {
    provider: Value,
    strategy: Text,
    weight: f64,
}

impl From<Branch> for Value {
    fn from(Branch { provider, strategy, weight }: Branch) -> Self {
        object! { "provider" => provider, "strategy" => strategy, "weight" => weight }
    }
}

pub fn branches(list: &Value) -> Result<Vec<Branch>> {
    let rows = list.rows(["provider", "strategy", "weight"], [])?.unwrap_or_default();
    require(!rows.is_empty(), "Hybrid search requires branches")?;
    let branch = |[provider, strategy, weight]: [Value; 3]| {
        let weight = weight.defined().map_or(Some(1.0), Value::as_finite).filter(|&it| it > 0.0)?;
        Some(Branch { provider, strategy: strategy.as_nonblank()?, weight })
    };
    let branches: Option<_> = rows.into_iter().map(|(_, fields, [])| branch(fields)).collect();
    branches.ok_or_else(|| invalid_input("Invalid hybrid branch"))
}

pub async fn search(
    options: &Value,
    branches: &[Branch],
    input: &Value,
    context: &Context,
) -> Result<Value> {
    let [candidate_limit, k, key] = options.fields(["candidateLimit", "rrfK", "key"])?;
    let pool = Pool::of(input, candidate_limit, "hybrid", context)?;
    let k = context.setting(k, "hybrid", "rrfK")?.defined().map_or(Some(RRF_K), Value::as_positive);
    let k = k.ok_or_else(|| invalid_input("rrfK must be a positive integer"))?;
    let outputs = search_all(branches, input, pool.candidates, context).await?;

    let [target, strategy] = input.fields(["target", "strategy"])?;
    let target_name = target.get("name")?.as_text().unwrap_or_default();
    let mut fusion = Fusion { k: k as f64, entries: IndexMap::new() };
    for (branch, output) in branches.iter().zip(&outputs) {
        for (candidate, rank) in output.candidates.iter().zip(1..) {
            let mapped = (key.is_truthy())
                .then(|| options.call_method("key", std::slice::from_ref(&candidate.item)));
            let identity = identity(mapped.transpose()?.into(), candidate, &target_name)?;
            fusion.add(identity, Vote { branch, rank, candidate });
        }
    }

    let (candidates, contributions) = fusion.best(pool.results)?;
    let metadata = |output: &Output| output.metadata.defined().cloned().unwrap_or(object! {});
    let fusion = object! {
        "method" => "rrf",
        "k" => k,
        "contributions" => contributions,
        "branches" => Value::from_iter(outputs.iter().map(metadata)),
    };
    Ok(object! {
        "target" => target,
        "strategy" =>? strategy,
        "candidates" => candidates,
        "metadata" => object! { "fusion" => fusion },
    })
}

/// Waits for every branch, so that none is left running, and fails as the first in order did.
async fn search_all(
    branches: &[Branch],
    input: &Value,
    limit: usize,
    context: &Context,
) -> Result<Vec<Output>> {
    let search = async |branch: &Branch| {
        let request =
            input.spread(&object! { "strategy" => &branch.strategy, "limit" => limit })?;
        searched(&branch.provider, request, context).await
    };
    let outcomes = join_all(branches.iter().map(search)).await;
    context.signal.check()?;
    outcomes.into_iter().collect()
}

/// What makes candidates of different branches the same. `mapped` is the answer of `key`.
fn identity(mapped: Value, candidate: &Candidate, target_name: &Text) -> Result<Text> {
    let identity = match mapped {
        // A database's row id is as good as its digits.
        Value::Number(_) => Some(mapped.to_js_string()?),
        _ if !mapped.is_nullish() => mapped.as_nonempty(),
        _ => match &candidate.name {
            Some(name) => {
                let target = candidate.source_target.as_ref().unwrap_or(target_name);
                json::stringify(&array![target, name])?
            }
            None => None,
        },
    };
    let message = "Hybrid candidates require an id, source ref or explicit identity mapper";
    identity.ok_or_else(|| invalid_output(message))
}

struct Fusion<'a> {
    k: f64,
    /// In order of first appearance.
    entries: IndexMap<Text, Fused<'a>>,
}

#[derive(Default)]
struct Fused<'a> {
    score: f64,
    votes: Vec<Vote<'a>>,
}

/// A branch's ranking of one candidate.
struct Vote<'a> {
    branch: &'a Branch,
    rank: u32,
    candidate: &'a Candidate,
}

impl<'a> Fusion<'a> {
    /// Votes must come in branch order: the sum depends on it, and so does spotting a repeat.
    fn add(&mut self, identity: Text, vote: Vote<'a>) {
        let fused = self.entries.entry(identity).or_default();
        if fused.votes.last().is_none_or(|last| !std::ptr::eq(last.branch, vote.branch)) {
            fused.score += vote.branch.weight / (self.k + f64::from(vote.rank));
            fused.votes.push(vote);
        }
    }

    /// The best candidates with their fused scores, and the votes for each by identity.
    fn best(mut self, limit: usize) -> Result<(Vec<Value>, Object)> {
        self.entries.sort_by(|_, left, _, right| right.score.total_cmp(&left.score));
        let (mut candidates, mut contributions) = (Vec::new(), Object::default());
        for (identity, Fused { score, votes }) in self.entries.into_iter().take(limit) {
            candidates.push(votes[0].candidate.item.spread(&object! { "score" => score })?);
            contributions.insert(identity, Value::from_iter(votes));
        }
        Ok((candidates, contributions))
    }
}

impl From<Vote<'_>> for Value {
    fn from(Vote { branch, rank, candidate }: Vote) -> Self {
        object! {
            "strategy" => &branch.strategy,
            "rank" => rank,
            "weight" => branch.weight,
            "source" =>? &candidate.source,
            "metadata" =>? &candidate.metadata,
            "score" =>? &candidate.score,
        }
    }
}
