//! One call, from the ready queue to its outcome: recalling it, its attempts, and its approval.

use super::{
    APPROVAL_REQUIRED, Approval, Attempt, CallId, Conductor, Dispatch, Objection, Outcome, Policy,
    Recalled, Report, Reuse,
};
use crate::error::{Error, Result};
use crate::runtime::recovery::Decision;
use crate::value::Value;

/// How long an attempt that timed out is still waited for, unless it is safe to repeat.
const GRACE_MS: u64 = 5000;

/// An attempt that gave no output to go on with.
pub struct Failure {
    pub error: Error,
    /// What the Worker returned, if the fault was found in that.
    pub output: Option<Value>,
    pub reach: Reach,
    /// The least pause before another attempt. Nothing if that would fare no better.
    retry_after_ms: Option<f64>,
}

/// How far an attempt that failed may have got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    NeverBegan,
    Ended,
    /// Nothing stops its handler, which may take effect at any time.
    StillRunning,
}

enum Attempted {
    Succeeded(Value),
    NeedsApproval,
    Failed(Failure),
}

impl<D: Dispatch> Conductor<'_, D> {
    pub(super) async fn perform(&self, call: CallId) -> Result<Outcome> {
        let unmade = |error| self.not_made(call, error);
        if call.element.is_none() {
            match self.tasks.reuse(call.task).map_err(unmade)? {
                Reuse::No => {}
                reuse => return Box::pin(self.pass(call, reuse)).await.map_err(unmade),
            }
        }
        let mut is_approved = match self.recorder {
            None => false,
            Some(recorder) => match recorder.recall(call).await.map_err(unmade)? {
                Recalled::Output(output) => return self.given(call, output),
                Recalled::Waiting => return self.set_waiting(call),
                Recalled::Unmade { is_approved } => is_approved,
            },
        };
        let policy = self.tasks.policy(call.task);
        let mut number = 1;
        loop {
            // Boxed where it is rare, so that a plain call does not carry that state along.
            match self.attempt(call, number, &policy, is_approved).await? {
                Attempted::Succeeded(output) => return Ok(Outcome::Called(output)),
                Attempted::NeedsApproval => match Box::pin(self.ask(call)).await? {
                    Some(outcome) => return Ok(outcome),
                    None => is_approved = true,
                },
                Attempted::Failed(failure) => {
                    Box::pin(self.await_retry(failure, number, &policy, is_approved)).await?;
                    number += 1;
                }
            }
        }
    }

    async fn pass(&self, call: CallId, reuse: Reuse) -> Result<Outcome> {
        if let Reuse::Output(output) = &reuse {
            self.tasks.check(call, output)?;
        }
        self.recorder.map_or(Ok(()), |it| it.pass(call, Ok(&reuse)))?;
        self.tell(call, || object! { "type" => "node.skipped" })?.settled().await?;
        Ok(if let Reuse::Output(output) = reuse {
            Outcome::Given(output)
        } else {
            Outcome::Skipped
        })
    }

    pub(super) fn given(&self, call: CallId, output: Value) -> Result<Outcome> {
        match self.tasks.check(call, &output) {
            Ok(()) => Ok(Outcome::Given(output)),
            Err(error) => Err(self.dispatch.blame(call, error, Some(&output))),
        }
    }

    fn set_waiting(&self, call: CallId) -> Result<Outcome> {
        self.tell(call, || object! { "type" => "node.suspended" }).map(|_| Outcome::Waiting)
    }

    fn not_made(&self, call: CallId, error: Error) -> Error {
        let error = self.dispatch.blame(call, error, None);
        let _first_error_counts = self.recorder.map(|it| it.pass(call, Err(&error)));
        error
    }

    /// Fails only where no attempt was made.
    async fn attempt(
        &self,
        call: CallId,
        number: u64,
        policy: &Policy,
        is_approved: bool,
    ) -> Result<Attempted> {
        let mut input = self.tasks.input(call).map_err(|error| self.not_made(call, error))?;
        if self.recorder.is_some() || self.dispatch.is_watched() {
            input = Box::pin(self.announce(call, number, input)).await?;
        }
        let is_journaled = self.recorder.is_some_and(|it| it.waves().is_none());
        let grace_ms = match policy.is_idempotent {
            true => is_journaled.then_some(0),
            false => (is_journaled || policy.timeout_ms.is_some()).then_some(GRACE_MS),
        };
        let approval = match policy.approval {
            Some(Approval::Ask) if is_approved => Some(Approval::Granted),
            other => other,
        };
        let attempt = Attempt { call, input, approval, timeout_ms: policy.timeout_ms, grace_ms };
        let is_last = policy.retry.is_none_or(|it| number >= it.max_attempts);
        let mut failure = match self.dispatch.call(attempt).await {
            Ok(output) => return self.accept(call, output, is_last),
            Err(report) if report.needs_approval && approval == Some(Approval::Ask) => {
                return Ok(Attempted::NeedsApproval);
            }
            Err(report) => match &report.late_output {
                Some(output) if self.stands(output, is_journaled) => {
                    return self.accept(call, output.clone(), is_last);
                }
                _ if report.has_timed_out && policy.reports_timeouts => {
                    return self.accept(call, timed_out(policy), is_last);
                }
                _ => self.judge(call, *report)?,
            },
        };
        failure.error = self.dispatch.blame(call, failure.error, None);
        self.recorder.inspect(|it| it.fail(call, &failure));
        Ok(Attempted::Failed(failure))
    }

    /// A slow reader holds a call up before its entry, which must not say that it began.
    async fn announce(&self, call: CallId, number: u64, input: Value) -> Result<Value> {
        self.signal.check()?;
        let is_watched = self.dispatch.is_watched();
        let held = if is_watched { self.dispatch.hold(input.clone())? } else { input.clone() };
        let event = || object! { "type" => "node.started", "attempt" => number, "input" => &held };
        self.tell(call, event)?.settled().await?;
        if let Some(recorder) = self.recorder {
            recorder.begin(call, number, &input).await?;
        }
        Ok(held)
    }

    fn accept(&self, call: CallId, output: Value, is_last: bool) -> Result<Attempted> {
        let kept = match self.recorder {
            None => Ok(output.clone()),
            Some(recorder) => recorder.capture(call, &output),
        };
        let refuse = |error, kept| {
            let error = self.dispatch.blame(call, error, Some(&output));
            let failure =
                Failure { error, output: kept, reach: Reach::Ended, retry_after_ms: Some(0.0) };
            self.recorder.inspect(|it| it.fail(call, &failure));
            failure
        };
        // Another attempt would have its effect again, and could not be kept either.
        let kept = kept.map_err(|error| refuse(error, None).error)?;
        if let Err(error) = self.tasks.check(call, &kept) {
            return Ok(Attempted::Failed(refuse(error, Some(kept))));
        }
        if let Some(Objection { error, retry_after_ms }) =
            self.tasks.objection(call, &kept, is_last)
        {
            return Ok(Attempted::Failed(Failure { retry_after_ms, ..refuse(error, Some(kept)) }));
        }
        if let Some(recorder) = self.recorder {
            recorder.finish(call, &kept).map_err(|error| refuse(error, None).error)?;
        }
        self.dispatch.commit(call)?;
        self.tell(call, || object! { "type" => "node.finished", "output" => &output })?;
        Ok(Attempted::Succeeded(kept))
    }

    /// Whether an output that came after a timeout or an abort counts. A Worker that gave up
    /// because of those says so in its result, which is then no answer to the call.
    fn stands(&self, output: &Value, is_journaled: bool) -> bool {
        let gave_up = |result: &Value| {
            let status = result.get("status").ok().and_then(|it| it.as_text());
            matches!(status.as_deref(), Some("cancelled" | "timeout" | "failed" | "unknown"))
        };
        let is_answer = output.is_defined()
            && !gave_up(output)
            && !output.get("result").is_ok_and(|result| gave_up(&result));
        is_answer && (is_journaled || self.signal.check().is_ok())
    }

    fn judge(&self, call: CallId, report: Report) -> Result<Failure> {
        let Report { error, receivers, is_remote, .. } = report;
        let node = self.tasks.describe(call.task)?.1;
        let is_lost = is_remote && error.field("TransportError", "code") == "TIMEOUT".into();
        // Any other handler may have done something of its own before it was refused.
        let is_refused = (report.was_refused && node.starts_with("INTERACTION."))
            || (node.starts_with("CONTEXT.")
                && error.field("ContextError", "code") == "INVALID_INPUT".into());
        // No signal reaches another process, so a timeout ends only our wait for it.
        let is_cut_off =
            is_lost || (is_remote && report.has_timed_out && report.late_output.is_none());
        let reach = match receivers.saturating_sub(is_refused.into()) {
            0 => Reach::NeverBegan,
            _ if report.is_running || is_cut_off => Reach::StillRunning,
            _ => Reach::Ended,
        };
        Ok(Failure { error, output: None, reach, retry_after_ms: Some(0.0) })
    }

    /// Fails with the attempt's error unless another is to follow.
    async fn await_retry(
        &self,
        Failure { error, reach, retry_after_ms, .. }: Failure,
        failures: u64,
        policy: &Policy,
        is_approved: bool,
    ) -> Result<()> {
        let is_repeatable = policy.is_idempotent
            || match reach {
                Reach::NeverBegan => true,
                Reach::Ended => !is_approved,
                Reach::StillRunning => false,
            };
        let retry = policy.retry.filter(|it| is_repeatable && failures < it.max_attempts);
        let Some((retry, least)) = retry.zip(retry_after_ms).filter(|_| !self.has_failed()) else {
            return Err(error);
        };
        let delay = retry.backoff.delay_ms(failures.try_into().unwrap_or(u32::MAX));
        self.dispatch.pause(delay.max(least)).await;
        self.signal.check()?;
        if self.has_failed() { Err(error) } else { Ok(()) }
    }

    /// Gives nothing if the call is now approved.
    async fn ask(&self, call: CallId) -> Result<Option<Outcome>> {
        if let Some(recorder) = self.recorder {
            recorder.suspend(call)?;
            return self.set_waiting(call).map(Some);
        }
        match self.decide(call).await.map_err(|error| self.not_made(call, error))? {
            Decision::Output(output) => {
                let outcome = self.given(call, output.clone())?;
                self.tell(call, || object! { "type" => "node.finished", "output" => output })?;
                Ok(Some(outcome))
            }
            _ => Ok(None),
        }
    }

    async fn decide(&self, call: CallId) -> Result<Decision> {
        let pending = self.tasks.pending(call)?;
        let id = pending.get("id")?.to_js_string()?;
        if self.approver.is_undefined() {
            let tool = pending.get("input")?.get("call")?.get("name")?.to_js_string()?;
            let problem = format!(
                "The tool {tool} needs approval, so {id} was not called. \
                 Give the run an onApproval function, or store it so that it can wait"
            );
            return Err(Error::coded("Error", APPROVAL_REQUIRED, problem));
        }
        let answer = self.approver.call_method_async("onApproval", &[pending.copied()?]).await?;
        Decision::of_approval(&pending, &answer)
    }

    fn tell(&self, call: CallId, event: impl FnOnce() -> Value) -> Result<Value> {
        if self.dispatch.is_watched() { self.dispatch.tell(call, event()) } else { Ok(().into()) }
    }
}

fn timed_out(policy: &Policy) -> Value {
    let message = format!("Node timed out after {} ms", policy.timeout_ms.unwrap_or_default());
    object! { "status" => "timeout", "error" => object! { "code" => "TIMEOUT", "message" => message } }
}
