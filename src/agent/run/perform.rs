//! Leaves that are more than one plain call: `retry`, `timeoutMs` and `forEach`.

use std::cell::Cell;

use futures_util::StreamExt;
use futures_util::stream::iter;

use super::Evaluation;
use crate::agent::expression::Purpose;
use crate::backoff::Backoff;
use crate::checkpoint::graph::Unit;
use crate::error::Result;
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
    let Some(for_each) =
        evaluation.invocation(unit.task).for_each.as_ref().filter(|_| unit.element.is_none())
    else {
        return retrying(evaluation, unit, results, calls).await;
    };
    let count = evaluation.items(unit.task, results)?.len();
    // After a failure no more elements start, and those that have are waited for.
    let has_failed = Cell::new(false);
    let run = |index| async move {
        (index, retrying(evaluation, Unit { element: Some(index), ..unit }, results, calls).await)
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
) -> Result<Value> {
    let invocation = evaluation.invocation(unit.task);
    let mut attempt = 1;
    loop {
        // Each attempt gets a new input, since the last may have changed its own.
        let input = evaluation.leaf_input(unit, results, Purpose::HandOut)?;
        match (
            calls.call(input, unit.element, attempt, invocation.timeout_ms).await,
            &invocation.retry,
        ) {
            (Err(_), Some(retry)) if attempt < retry.max_attempts => {
                let backoff = Backoff {
                    initial_ms: retry.delay_ms as f64,
                    max_ms: retry.max_delay_ms as f64,
                };
                calls.pause(backoff.delay_ms(attempt.try_into().unwrap_or(u32::MAX))).await?;
            }
            (outcome, _) => return outcome,
        }
        attempt += 1;
    }
}
