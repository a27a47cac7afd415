//! A call that is observed, or that may fail over to another Worker.
//!
//! Only a failure of the transport itself is ever retried, and by default only one that is known
//! to have had no remote effect.

use super::observer::Observer;
use crate::error::{Error, Result};
use crate::value::id::uuid;
use crate::value::{Signal, Text, Value, json};

const RETRYABLE_CODES: [&str; 4] =
    ["CHANNEL_CLOSED", "WORKER_EXITED", "COMMUNICATION_ERROR", "TIMEOUT"];

/// The Workers that a call can be tried on. A slot is already taken on the first.
pub trait Route {
    /// The id of the Worker whose slot is held, and whether it is remote.
    fn worker(&self) -> Result<(Value, bool)>;
    /// Runs the call on that Worker, and frees its slot.
    async fn attempt(&self, operation_id: &Text, attempt_id: &Text) -> Result<Value>;
    /// Takes a slot on a Worker that has not been tried, if there is one.
    fn move_on(&self) -> Result<bool>;
}

pub struct ObservedCall {
    pub node: Text,
    pub input: Value,
    pub execution: Value,
    /// Whether this is a Graph's task, rather than a call made by a host or a handler.
    pub is_task: bool,
    pub is_pinned: bool,
    pub signal: Signal,
    pub observer: Observer,
    pub policy: Value,
}

pub fn max_attempts(policy: &Value) -> Result<u64> {
    let invalid = || Error::new("recoveryPolicy.maxAttempts must be a positive integer");
    policy.get("maxAttempts")?.as_positive().ok_or_else(invalid)
}

impl ObservedCall {
    /// Gives the output, and the record of the attempt that produced it.
    pub async fn run(&self, route: &impl Route) -> Result<(Value, Value)> {
        let operation_id = self.operation_id()?;
        let operation = object! {
            "operationId" => &operation_id, "node" => &self.node, "execution" =>? &self.execution,
        };
        self.observer.report("operation.dispatched", || operation.clone())?;
        let mut number = 0;
        loop {
            number += 1;
            let (worker_id, is_remote) = route.worker()?;
            let id = uuid();
            let attempt = operation.spread(
                &object! { "attemptId" => &id, "workerId" => worker_id, "attempt" => number },
            )?;
            self.observer.report("attempt.started", || attempt.clone())?;
            let error = match route.attempt(&operation_id, &id).await {
                Ok(output) => return self.succeed(output, attempt),
                Err(error) => error,
            };
            let failure = TransportFailure::of(&error, &id)?.filter(|_| is_remote);
            let failed =
                attempt.spread(&failure.as_ref().map_or(object! {}, TransportFailure::fields))?;
            self.observer.report("attempt.failed", || failed.clone())?;
            self.signal.check()?;
            let Some(failure) = failure.filter(|_| self.policy.is_truthy()) else {
                return Err(error);
            };

            let wanted = self.wants_retry(&failure, &attempt, number).await?;
            self.signal.check()?;
            let decision = match wanted && route.move_on()? {
                true => object! { "decision" => "retry", "nextWorkerId" => route.worker()?.0 },
                false => object! { "decision" => "stop" },
            };
            let decided = failed.spread(&decision)?;
            self.observer.report("recovery.decided", || decided)?;
            if !decision.has_own("nextWorkerId")? {
                return Err(error);
            }
        }
    }

    /// A task's id is derived from its place, so that it is the same after a restart.
    fn operation_id(&self) -> Result<Text> {
        if !self.is_task {
            return Ok(uuid());
        }
        let place = self.execution.fields(["runId", "graphId", "nodeId"])?;
        Ok(json::stringify(&Value::from_iter(place))?.unwrap_or_default())
    }

    fn succeed(&self, output: Value, attempt: Value) -> Result<(Value, Value)> {
        let mut usage = Value::Undefined;
        if self.observer.is_present() && self.node.starts_with("INFER.REASONING.") {
            usage = output.get("output")?.get("usage")?;
        }
        let usage = usage.is_object().then(|| usage.spread(&object! {})).transpose()?;
        let succeeded = attempt.spread(&object! { "usage" =>? usage })?;
        self.observer.report("attempt.succeeded", || succeeded)?;
        Ok((output, attempt))
    }

    async fn wants_retry(
        &self,
        failure: &TransportFailure,
        attempt: &Value,
        made: u64,
    ) -> Result<bool> {
        let is_retryable =
            failure.code.as_text().is_some_and(|code| RETRYABLE_CODES.contains(&&*code));
        if self.is_pinned || made >= max_attempts(&self.policy)? || !is_retryable {
            return Ok(false);
        }
        if self.policy.get("shouldRetry")?.is_nullish() {
            return Ok(failure.status == "not_sent".into());
        }
        let question = attempt.spread(&object! {
            "error" => &failure.error, "input" => &self.input, "signal" =>? &self.signal.0,
        })?;
        Ok(self.policy.call_method_async("shouldRetry", &[question]).await?.is_truthy())
    }
}

struct TransportFailure {
    error: Value,
    code: Value,
    status: Value,
}

impl TransportFailure {
    /// A `TransportError` counts only if it is this attempt's, not one from a nested call.
    fn of(error: &Error, attempt_id: &Text) -> Result<Option<Self>> {
        let is_transport_error = error.describe().is_some_and(|it| it.class == "TransportError");
        let (Error::Thrown(error), true) = (error, is_transport_error) else { return Ok(None) };
        let [invocation, code, status] = error.fields(["invocationId", "code", "status"])?;
        Ok((invocation == attempt_id.into()).then(|| Self { error: error.clone(), code, status }))
    }

    fn fields(&self) -> Value {
        object! { "code" => &self.code, "status" => &self.status }
    }
}
