//! How long to wait before trying again.

/// Delays that double with each retry, up to a ceiling.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub initial_ms: f64,
    pub max_ms: f64,
}

impl Backoff {
    /// The wait after `failures` attempts have failed (1 before the first retry), drawn at random
    /// so that callers who failed together do not come back together.
    pub fn delay_ms(self, failures: u32) -> f64 {
        self.jittered_ms(failures, fastrand::f64())
    }

    /// `jitter`, from 0 to 1, picks a point in the upper half of the exponential delay.
    fn jittered_ms(self, failures: u32, jitter: f64) -> f64 {
        // The exponent is capped to stay finite: zero times infinity is not a delay.
        let doublings = failures.saturating_sub(1).min(64);
        let ceiling = (self.initial_ms * f64::from(doublings).exp2()).min(self.max_ms);
        ceiling * (1.0 + jitter) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff = Backoff { initial_ms: 100.0, max_ms: 1000.0 };

    #[test]
    fn doubles_up_to_the_ceiling() {
        let longest = [1, 2, 3, 4, 5, u32::MAX].map(|failures| BACKOFF.jittered_ms(failures, 1.0));
        assert_eq!(longest, [100.0, 200.0, 400.0, 800.0, 1000.0, 1000.0]);
    }

    #[test]
    fn jitter_takes_off_at_most_half() {
        assert_eq!(BACKOFF.jittered_ms(2, 0.0), 100.0);
        assert!((0..100).all(|_| (100.0..=200.0).contains(&BACKOFF.delay_ms(2))));
    }

    #[test]
    fn no_initial_delay_means_no_delay() {
        assert_eq!(Backoff { initial_ms: 0.0, ..BACKOFF }.jittered_ms(u32::MAX, 1.0), 0.0);
    }
}
