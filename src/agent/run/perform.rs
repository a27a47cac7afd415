//! Leaves that are more than one plain call: `retry`, `timeoutMs` and `forEach`.

use std::cell::Cell;

use futures_util::StreamExt;
use futures_util::stream::iter;

use super::Evaluation;
use crate::agent::expression::Purpose;
use crate::checkpoint::graph::Unit;
use crate::error::Result;
use crate::runtime::backoff::Backoff;
use crate::value::Value;

/// Makes the calls of one leaf.
pub trait Calls {
    /// Calls the Worker once, and checks the leaf's `require`. `attempt` counts from 1.
    async fn call(
        &self,
        input: Value,
        element: Option<usize>,
        attempt: u64,
        timeout_ms: Option<u64>,
    ) -> Result<Value>;
    /// Fails with the abort reason if the run is cancelled, before or meanwhile.
    async fn pause(&self, milliseconds: f64) -> Result<()>;
}

/// Runs a whole leaf, or one element of it.
pub async fn perform(
    evaluation: &Evaluation,
    unit: Unit,
    results: &Value,
    calls: &impl Calls,
) -> Result<Value> {
    // After a failure no more calls start, and those that have are waited for.
    let has_failed = &Cell::new(false);
    let Some(for_each) =
        evaluation.invocation(unit.task).for_each.as_ref().filter(|_| unit.element.is_none())
    else {
        return retrying(evaluation, unit, results, calls, has_failed).await;
    };
    let count = evaluation.items(unit.task, results)?.len();
    let run = |index| async move {
        let unit = Unit { element: Some(index), ..unit };
        (index, retrying(evaluation, unit, results, calls, has_failed).await)
    };
    let waiting = (0..count).take_while(|_| !has_failed.get());
    let mut running = iter(waiting).map(run).buffer_unordered(for_each.concurrency);
    let (mut outputs, mut failure) = (vec![Value::Null; count], None);
    while let Some((index, outcome)) = running.next().await {
        match outcome {
            Ok(output) => outputs[index] = output,
            Err(error) => failure = failure.or(Some(error)),
        }
        has_failed.set(failure.is_some());
    }
    failure.map_or(Ok(outputs.into()), Err)
}

async fn retrying(
    evaluation: &Evaluation,
    unit: Unit,
    results: &Value,
    calls: &impl Calls,
    is_futile: &Cell<bool>,
) -> Result<Value> {
    let invocation = evaluation.invocation(unit.task);
    let mut attempt = 1;
    loop {
        // Each attempt gets a new input, since the last may have changed its own.
        let input = evaluation.leaf_input(unit, results, Purpose::HandOut)?;
        let outcome = calls.call(input, unit.element, attempt, invocation.timeout_ms).await;
        let retry = invocation.retry.as_ref().filter(|retry| attempt < retry.max_attempts);
        let Some(retry) = retry.filter(|_| outcome.is_err() && !is_futile.get()) else {
            return outcome;
        };
        let backoff =
            Backoff { initial_ms: retry.delay_ms as f64, max_ms: retry.max_delay_ms as f64 };
        calls.pause(backoff.delay_ms(attempt.try_into().unwrap_or(u32::MAX))).await?;
        if is_futile.get() {
            return outcome;
        }
        attempt += 1;
    }
}
