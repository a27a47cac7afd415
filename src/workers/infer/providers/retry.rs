//! Sending a request until it gets a successful response, or may not be sent again.

use std::time::SystemTime;

use super::complaint::Complaint;
use super::expectation::Expectation;
use crate::error::Result;
use crate::runtime::backoff::Backoff;
use crate::value::Value;
use crate::workers::infer::check::{INPUT, TIMEOUT_RANGE, optional};

pub const MAX_ATTEMPTS: i64 = 100;
const DEFAULT_DELAY_MS: i64 = 500;
const DEFAULT_MAX_DELAY_MS: i64 = 30_000;

/// `delivery` is a `Delivery` of `js/worker/infer/providers/delivery.ts`. Nothing is repeated once
/// this has returned, so no part of a reply can arrive twice.
pub async fn deliver(delivery: Value, retry: Value, expectation: Value) -> Result<()> {
    let mut failures = 0;
    loop {
        let (complaint, thrown) = match delivery.call_method_async("attempt", &[]).await {
            Ok(refusal) if refusal.is_undefined() => return Ok(()),
            Ok(refusal) => (Complaint::of_response(&refusal, SystemTime::now())?, None),
            Err(error) => (Complaint::default(), Some(error)),
        };
        failures += 1;
        let wait = optional(&retry, Retry::read)?.and_then(|it| it.delay_ms(failures, &complaint));
        match (wait, thrown) {
            // After an abort this rejects at once, with the reason.
            (Some(wait), _) => delivery.call_method_async("pause", &[wait.into()]).await?,
            (None, Some(error)) => return Err(error),
            (None, None) => {
                return Err(complaint.into_http_error(&Expectation::read(&expectation)?));
            }
        };
    }
}

pub struct Retry {
    max_attempts: i64,
    backoff: Backoff,
}

impl Retry {
    pub fn read(option: &Value) -> Result<Self> {
        let [attempts, delay, max_delay] =
            INPUT.fields(option, "retry", ["maxAttempts", "delayMs", "maxDelayMs"])?;
        let milliseconds = |value, label, default| -> Result<f64> {
            let given = optional(value, |it| INPUT.integer(it, label, TIMEOUT_RANGE))?;
            Ok(given.unwrap_or(default) as f64)
        };
        Ok(Self {
            max_attempts: INPUT.integer(&attempts, "retry.maxAttempts", 1..=MAX_ATTEMPTS)?,
            backoff: Backoff {
                initial_ms: milliseconds(&delay, "retry.delayMs", DEFAULT_DELAY_MS)?,
                max_ms: milliseconds(&max_delay, "retry.maxDelayMs", DEFAULT_MAX_DELAY_MS)?,
            },
        })
    }

    /// The wait after `failures` attempts have failed; `None` to give up.
    fn delay_ms(&self, failures: u32, complaint: &Complaint) -> Option<f64> {
        if i64::from(failures) >= self.max_attempts || !may_pass(complaint) {
            return None;
        }
        // The backoff comes on top, or all who were told the same time would return together.
        let wait = complaint.retry_after_ms.unwrap_or(0.0) + self.backoff.delay_ms(failures);
        Some(wait.min(self.backoff.max_ms))
    }
}

/// The server's own word beats the status, as it does in OpenAI's and Anthropic's clients. A request
/// that got no response has no status.
fn may_pass(complaint: &Complaint) -> bool {
    let is_passing = matches!(complaint.status, None | Some(408 | 409 | 429 | 500 | 502..));
    complaint.should_retry.unwrap_or(is_passing && complaint.category != Some("quota"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delay(failures: u32, status: Option<i64>, asked_ms: Option<f64>) -> Option<f64> {
        let retry = Retry { max_attempts: 3, backoff: Backoff { initial_ms: 0.0, max_ms: 9000.0 } };
        let mut complaint = Complaint::default();
        (complaint.status, complaint.retry_after_ms) = (status, asked_ms);
        retry.delay_ms(failures, &complaint)
    }

    #[test]
    fn waits_as_long_as_the_server_asks_up_to_the_cap() {
        for (asked, expected) in [(None, 0.0), (Some(150.0), 150.0), (Some(f64::INFINITY), 9000.0)]
        {
            assert_eq!(delay(1, Some(429), asked), Some(expected));
        }
    }

    #[test]
    fn gives_up_on_lasting_faults_and_after_the_last_attempt() {
        let is_retried = |failures, status| delay(failures, status, None).is_some();
        assert!([408, 409, 429, 500, 503, 529].iter().all(|&it| is_retried(2, Some(it))));
        assert!(![400, 401, 404, 422, 501].iter().any(|&it| is_retried(1, Some(it))));
        assert!(is_retried(2, None) && !is_retried(3, None));
    }
}
