//! Token counts: those of one reply, and their sum over many.

use super::check::REPLY;
use crate::error::Result;
use crate::value::{Object, Value};

const COUNTERS: [&str; 6] = [
    "inputTokens",
    "outputTokens",
    "totalTokens",
    "reasoningTokens",
    "cachedInputTokens",
    "cacheWriteInputTokens",
];

/// The counters, in the order of [`COUNTERS`]; `None` for one that nobody reported.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Usage([Option<i64>; 6]);

impl Usage {
    /// Fails with `INVALID_MODEL_OUTPUT`.
    pub fn read(usage: &Value) -> Result<Self> {
        let mut counts = [None; 6];
        for (at, count) in REPLY.fields(usage, "usage", COUNTERS)?.iter().enumerate() {
            counts[at] = match count.as_integer() {
                Some(count @ 0..) => Some(count),
                _ if count.is_undefined() => None,
                _ => return Err(REPLY.error(format!("usage.{} is out of range", COUNTERS[at]))),
            };
        }
        Ok(Self(counts))
    }

    /// Whether a token budget can be charged for this reply.
    pub fn is_complete(&self) -> bool {
        matches!(self.0, [_, _, Some(_), ..] | [Some(_), Some(_), ..])
    }

    pub fn total(&self) -> i64 {
        self.0[2].unwrap_or_default()
    }

    /// The tokens of plain input, cached input, input written to a cache, and output.
    pub fn billed(&self) -> Option<[i64; 4]> {
        let [input, output, total, _, cached, written] = self.0;
        let (input, cached, written) = (input?, cached.unwrap_or(0), written.unwrap_or(0));
        // Some servers count reasoning in the total alone.
        let output = output?.max(total.unwrap_or(0) - input);
        Some([(input - cached - written).max(0), cached, written, output])
    }

    /// Adds one reply. Where that has no total of its own, its input and output make one.
    pub fn add(&mut self, reply: &Self) {
        let mut counts = reply.0;
        counts[2] = counts[2].or(sum(counts[0], counts[1]));
        self.0 = std::array::from_fn(|at| sum(self.0[at], counts[at]));
    }

    /// `generation`, as a new object whose `maxTokens` is at most what is left of `budget`.
    pub fn capped(&self, generation: &Value, budget: Option<i64>) -> Result<Value> {
        let Some(budget) = budget else { return generation.spread(&Value::Undefined) };
        let wanted = generation.get("maxTokens")?.as_integer().unwrap_or(i64::MAX);
        generation.spread(&object! { "maxTokens" => wanted.min(budget - self.total()) })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

fn sum(left: Option<i64>, right: Option<i64>) -> Option<i64> {
    left.into_iter().chain(right).reduce(i64::saturating_add)
}

impl From<Usage> for Value {
    fn from(usage: Usage) -> Self {
        let reported = |(name, count): (_, Option<i64>)| Some((name, count?));
        COUNTERS.into_iter().zip(usage.0).filter_map(reported).collect::<Object>().into()
    }
}
