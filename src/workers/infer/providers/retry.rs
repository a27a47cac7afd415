//! Whether a request that got no successful response is sent again, and when.

use std::time::SystemTime;

use crate::error::Result;
use crate::runtime::backoff::Backoff;
use crate::value::Value;
use crate::workers::infer::check::{INPUT, TIMEOUT_RANGE, optional};

pub const MAX_ATTEMPTS: i64 = 100;
const DEFAULT_DELAY_MS: i64 = 500;
const DEFAULT_MAX_DELAY_MS: i64 = 30_000;

pub struct Retry {
    max_attempts: i64,
    backoff: Backoff,
}

/// What the server said. A request that got no response at all has none of these.
pub struct Refusal {
    pub status: Value,
    /// The headers `retry-after`, `retry-after-ms` and `x-should-retry`.
    pub retry_after: Value,
    pub retry_after_ms: Value,
    pub should_retry: Value,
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
    pub fn delay_ms(&self, failures: u32, refusal: &Refusal, now: SystemTime) -> Option<f64> {
        if i64::from(failures) >= self.max_attempts || !refusal.may_pass() {
            return None;
        }
        // The backoff comes on top, or all who were told the same time would return together.
        let wait = refusal.asked_ms(now).unwrap_or(0.0) + self.backoff.delay_ms(failures);
        Some(wait.min(self.backoff.max_ms))
    }
}

impl Refusal {
    /// The server's own word beats the status, as it does in OpenAI's and Anthropic's clients.
    fn may_pass(&self) -> bool {
        match self.should_retry.as_text().as_deref() {
            Some("true") => true,
            Some("false") => false,
            _ => matches!(self.status.as_integer(), None | Some(408 | 409 | 429 | 500 | 502..)),
        }
    }

    fn asked_ms(&self, now: SystemTime) -> Option<f64> {
        let number = |header: &Value| header.as_text()?.parse().ok().filter(|it: &f64| *it >= 0.0);
        let until_date = || {
            let date = httpdate::parse_http_date(&self.retry_after.as_text()?).ok()?;
            Some(date.duration_since(now).ok()?.as_secs_f64())
        };
        let seconds = || number(&self.retry_after).or_else(until_date);
        number(&self.retry_after_ms).or_else(|| Some(seconds()? * 1000.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delay(failures: u32, status: Option<i32>, after: &str, after_ms: &str) -> Option<f64> {
        let retry = Retry { max_attempts: 3, backoff: Backoff { initial_ms: 0.0, max_ms: 9000.0 } };
        let (retry_after, retry_after_ms) = (after.into(), after_ms.into());
        let refusal = Refusal {
            status: status.into(),
            retry_after,
            retry_after_ms,
            should_retry: Value::Null,
        };
        retry.delay_ms(failures, &refusal, SystemTime::UNIX_EPOCH)
    }

    #[test]
    fn waits_as_long_as_the_server_asks_up_to_the_cap() {
        for (after, after_ms, expected) in [
            ("2", "", 2000.0),
            ("2", "150", 150.0),
            ("Thu, 01 Jan 1970 00:00:07 GMT", "", 7000.0),
            ("3600", "", 9000.0),
            ("inf", "", 9000.0),
            ("-1", "NaN", 0.0),
            ("soon", "", 0.0),
        ] {
            assert_eq!(delay(1, Some(429), after, after_ms), Some(expected), "{after}");
        }
    }

    #[test]
    fn gives_up_on_lasting_faults_and_after_the_last_attempt() {
        let is_retried = |failures, status| delay(failures, status, "", "").is_some();
        assert!([408, 409, 429, 500, 503, 529].iter().all(|&it| is_retried(2, Some(it))));
        assert!(![400, 401, 404, 422, 501].iter().any(|&it| is_retried(1, Some(it))));
        assert!(is_retried(2, None) && !is_retried(3, None));
    }
}
