//! What model calls used and what they cost. A cost that nobody knows is absent, never zero.

use super::usage::Usage;
use crate::error::Result;
use crate::value::Value;

/// The codes of failures that come before a model does any work.
const UNBILLED: [&str; 6] = [
    "ENDPOINT_MISMATCH",
    "INVALID_INPUT",
    "PROVIDER_HTTP_ERROR",
    "PROVIDER_NOT_FOUND",
    "UNKNOWN_NODE",
    "UNKNOWN_STRATEGY",
];

/// Of one model call, or the sum over many.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Spending {
    pub usage: Usage,
    cost: Cost,
}

#[derive(Clone, Copy, Default, Debug, PartialEq)]
enum Cost {
    #[default]
    NoCalls,
    Known(f64),
    Unknown,
}

impl Spending {
    pub fn of_call(usage: Usage, cost: Option<f64>) -> Self {
        Self { usage, cost: cost.map_or(Cost::Unknown, Cost::Known) }
    }

    /// Reads the fields `usage` and `cost` of `holder`. One that is malformed counts as absent.
    pub fn read(holder: &Value) -> Self {
        let [usage, cost] = holder.fields(["usage", "cost"]).unwrap_or_default();
        let cost = cost.as_finite().filter(|cost| *cost >= 0.0);
        Self::of_call(Usage::read(&usage).unwrap_or_default(), cost)
    }

    /// What the `NodeResult` of `node` reports; `None` if no model was billed.
    pub fn of_result(node: &str, result: &Value) -> Option<Self> {
        // A cache gives back the usage of a call that was paid for before.
        if !node.starts_with("INFER.") || node.starts_with("INFER.CACHE.") {
            return None;
        }
        let [output, error] = result.fields(["output", "error"]).ok()?;
        let [code, usage] = error.fields(["code", "usage"]).ok()?;
        let mut spent = Self::default();
        if usage.is_defined() {
            spent.add(&Self::read(&error));
        } else if output.is_defined() {
            spent.add(&Self::read(&output));
        }
        if usage.is_undefined() && code.as_text().is_some_and(|code| may_be_billed(&code)) {
            spent.cost = Cost::Unknown;
        }
        (spent != Self::default()).then_some(spent)
    }

    /// One unknown cost makes the sum unknown.
    pub fn add(&mut self, other: &Self) {
        self.usage.add(&other.usage);
        self.cost = match (self.cost, other.cost) {
            (Cost::NoCalls, cost) | (cost, Cost::NoCalls) => cost,
            (Cost::Known(left), Cost::Known(right)) => Cost::Known(rounded(left + right)),
            _ => Cost::Unknown,
        };
    }

    pub fn cost(&self) -> Option<f64> {
        match self.cost {
            Cost::Known(cost) => Some(cost),
            _ => None,
        }
    }

    /// The usage, unless nothing was reported.
    pub fn reported_usage(&self) -> Option<Usage> {
        Some(self.usage).filter(|usage| !usage.is_empty())
    }
}

impl From<Spending> for Value {
    fn from(spending: Spending) -> Self {
        object! { "usage" =>? spending.reported_usage(), "cost" =>? spending.cost() }
    }
}

/// Whether a model call that failed with `code` may have been charged for, as one that timed out is.
pub fn may_be_billed(code: &str) -> bool {
    !UNBILLED.contains(&code)
}

/// What `usage` costs at `price`, a checked entry of `workers.infer.prices`.
pub fn cost_at(price: &Value, usage: &Usage) -> Result<Option<f64>> {
    let rates = price.fields(["input", "cachedInput", "cacheWriteInput", "output"])?;
    let (Some(input_rate), Some(tokens)) = (rates[0].as_finite(), usage.billed()) else {
        return Ok(None);
    };
    let charges = rates.iter().zip(tokens);
    let millionths =
        charges.map(|(rate, count)| rate.as_finite().unwrap_or(input_rate) * count as f64);
    Ok(Some(rounded(millionths.sum::<f64>() / 1e6)).filter(|cost| cost.is_finite()))
}

/// Far below any price, and enough to keep 0.1 + 0.2 from showing as 0.30000000000000004.
fn rounded(cost: f64) -> f64 {
    (cost * 1e12).round() / 1e12
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "INFER.REASONING.SAMPLE";

    fn total(results: &[Value]) -> Value {
        let mut total = Spending::default();
        results.iter().flat_map(|it| Spending::of_result(SAMPLE, it)).for_each(|it| total.add(&it));
        total.into()
    }

    #[test]
    fn a_sum_is_known_only_if_every_billed_call_has_a_cost() {
        let usage = |tokens: i32| object! { "totalTokens" => tokens };
        let spent =
            |tokens, cost: Option<f64>| object! { "usage" => usage(tokens), "cost" =>? cost };
        let done = |cost| object! { "output" => spent(2, cost) };
        let failed = |code: &str| object! { "error" => object! { "code" => code } };
        let unusable = object! { "error" => spent(3, Some(0.2)), "output" => spent(1, Some(0.1)) };
        for (second, expected) in [
            (done(Some(0.2)), spent(4, Some(0.3))),
            (unusable, spent(5, Some(0.3))),
            (failed("PROVIDER_HTTP_ERROR"), spent(2, Some(0.1))),
            (failed("TIMEOUT"), spent(2, None)),
            (done(None), spent(4, None)),
        ] {
            assert_eq!(total(&[done(Some(0.1)), second]), expected);
        }
        assert_eq!(total(&[]), object! {});
        assert_eq!(Spending::of_result("INFER.CACHE.LOOKUP", &done(None)), None);
    }
}
