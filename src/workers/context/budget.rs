//! Item and token budgets, and the estimates that are counted against them.

use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;

use super::errors::invalid_output;
use super::execution::Execution;
use super::item_info::inline_bytes;
use super::list::Item;
use super::media;
use super::validate::{self, Path};
use crate::error::Result;
use crate::value::Value;

/// What some items take of a budget. Tokens are counted only under a token budget.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub items: usize,
    /// Wide enough for any sum of safe integers.
    pub tokens: u128,
}

impl Cost {
    fn of_one(tokens: u64) -> Self {
        Self { items: 1, tokens: tokens.into() }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { items: self.items + other.items, tokens: self.tokens + other.tokens }
    }
}

pub struct Budget<'a> {
    pub items: usize,
    tokens: Option<usize>,
    /// The injected estimator, when there is a token budget for it to serve.
    estimator: Option<Value>,
    execution: &'a Execution,
}

/// A budget that a request may ask for.
pub fn requested(value: &Value, field: &str) -> Result<Option<usize>> {
    validate::optional(value, Path::Root(field), validate::budget)
}

impl<'a> Budget<'a> {
    /// The tighter of what the request and the policy allow.
    pub fn new(
        items: Option<usize>,
        tokens: Option<usize>,
        execution: &'a Execution,
    ) -> Result<Self> {
        let policy = &execution.policy;
        let tokens = tokens.into_iter().chain(policy.max_tokens).min();
        Ok(Self {
            items: items.map_or(policy.max_items, |items| items.min(policy.max_items)),
            tokens,
            estimator: if tokens.is_some() { execution.service("tokenEstimator")? } else { None },
            execution,
        })
    }

    pub fn admits(&self, cost: Cost) -> bool {
        cost.items <= self.items && self.tokens.is_none_or(|tokens| cost.tokens <= tokens as u128)
    }

    /// How many single items can be tried before nothing more fits. Only tokens can pass one over.
    pub fn most_singles_tried(&self) -> usize {
        if self.tokens.is_some() { usize::MAX } else { self.items }
    }

    /// Whether the host can see which items are estimated.
    pub fn has_estimator(&self) -> bool {
        self.estimator.is_some()
    }

    /// The cost of each item. The estimator's calls start together, and the first to fail ends it.
    pub async fn costs(&self, items: &[Item<'_>]) -> Result<Vec<Cost>> {
        let mut costs: Vec<_> = items.iter().map(default_cost).collect();
        let Some(estimator) = &self.estimator else { return Ok(costs) };
        let estimates = items.iter().zip(&mut costs).map(async |(item, place)| -> Result<()> {
            let answer = ask(estimator, item.value()?.get("content")?, self.execution).await?;
            *place = answer.map_or(*place, Cost::of_one);
            Ok(())
        });
        estimates.collect::<FuturesUnordered<_>>().try_collect::<()>().await?;
        Ok(costs)
    }

    pub async fn total(&self, items: &[Item<'_>]) -> Result<Cost> {
        Ok(match self.estimator {
            Some(_) => sum(self.costs(items).await?),
            None if self.tokens.is_some() => sum(items.iter().map(default_cost)),
            None => Cost { items: items.len(), tokens: 0 },
        })
    }
}

fn sum(costs: impl IntoIterator<Item = Cost>) -> Cost {
    costs.into_iter().fold(Cost::default(), |sum, cost| sum + cost)
}

fn default_cost(item: &Item) -> Cost {
    Cost::of_one(default_tokens(item.bytes) + item.media_tokens)
}

/// The tokens in any content, by the injected estimator if there is one.
pub async fn estimate(content: &Value, execution: &Execution) -> Result<u64> {
    execution.signal.check()?;
    if let Some(estimator) = execution.service("tokenEstimator")?
        && let Some(tokens) = ask(&estimator, content.clone(), execution).await?
    {
        return Ok(tokens);
    }
    let (rest, media_tokens) = media::set_aside(content)?;
    Ok(default_tokens(inline_bytes(&rest)?) + media_tokens)
}

fn default_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// `None` when the estimator leaves this content to the default.
async fn ask(estimator: &Value, content: Value, execution: &Execution) -> Result<Option<u64>> {
    execution.signal.check()?;
    let answer = execution.ask(estimator, "estimate", content).await?;
    execution.signal.check()?;
    let tokens = |answer: &Value| {
        let tokens = answer.as_integer().and_then(|tokens| u64::try_from(tokens).ok());
        tokens.ok_or_else(|| invalid_output("Token estimator returned an invalid value"))
    };
    answer.present().map(tokens).transpose()
}
