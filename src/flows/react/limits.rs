//! The budgets of a ReAct flow.

use crate::error::Result;
use crate::value::Value;
use crate::workers::infer::check::{INPUT, TIMEOUT_RANGE, optional};

const DEFAULT_MAX_ACTION_CALLS: i64 = 16;

pub struct Limits {
    /// Model calls.
    pub steps: i64,
    pub action_calls: i64,
    pub tokens: Option<i64>,
    pub timeout_ms: i64,
}

impl Limits {
    /// A constraint replaces the configured budget, but can only shorten the deadline.
    pub fn read(constraints: &Value, config: &Value, timeout_option: &Value) -> Result<Self> {
        let [steps, action_calls, tokens, timeout] =
            constraints.fields(["maxSteps", "maxActionCalls", "maxTotalTokens", "timeoutMs"])?;
        let [turns, react, config_timeout] = config.fields(["maxTurns", "react", "timeoutMs"])?;
        let [config_calls, config_tokens] = react.fields(["maxActionCalls", "maxTotalTokens"])?;

        let steps = INPUT.integer(steps.present().unwrap_or(&turns), "maxSteps", 1..)?;
        let action_calls = match action_calls.present().or(config_calls.present()) {
            Some(calls) => INPUT.integer(calls, "maxActionCalls", 0..)?,
            None => DEFAULT_MAX_ACTION_CALLS,
        };
        let tokens = tokens.present().unwrap_or(&config_tokens);
        let tokens = optional(tokens, |it| INPUT.integer(it, "maxTotalTokens", 1..))?;
        let milliseconds = |it: &Value| INPUT.integer(it, "timeoutMs", TIMEOUT_RANGE);
        let longest = milliseconds(timeout_option.present().unwrap_or(&config_timeout))?;
        let timeout_ms = timeout.present().map_or(Ok(longest), milliseconds)?.min(longest);
        Ok(Self { steps, action_calls, tokens, timeout_ms })
    }
}
