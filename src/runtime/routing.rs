//! The `routing` option of a Runtime.

use super::router::Strategy;
use crate::error::{Error, Result, ensure};
use crate::value::Value;

const DEFAULT_MAX_WAITING: u64 = 10_000;

pub struct Routing {
    pub strategy: Strategy,
    /// `None` when a call that finds every Worker full is rejected.
    pub max_waiting: Option<u64>,
}

impl Routing {
    pub fn read(option: &Value) -> Result<Self> {
        let keys = ["whenFull", "maxWaiting", "strategy"];
        let given = option.entries()?.ok_or_else(|| Error::new("routing must be an object"))?;
        if let Some(key) = given.keys().find(|key| !keys.contains(&key.as_str())) {
            return Err(Error::new(format!("Unknown option: routing.{key}")));
        }
        let [when_full, max_waiting, strategy] = option.fields(keys)?;
        let waits = when_full == "wait".into();
        let is_known = waits || when_full.is_undefined() || when_full == "reject".into();
        ensure(is_known, "routing.whenFull must be reject or wait")?;
        let limit = max_waiting.defined().map_or(Some(DEFAULT_MAX_WAITING), Value::as_positive);
        ensure(limit.is_some(), "routing.maxWaiting must be a positive integer")?;
        let strategy = match strategy.defined().map(Value::to_js_string).transpose()?.as_deref() {
            None | Some("round-robin") => Strategy::RoundRobin,
            Some("least-busy") => Strategy::LeastBusy,
            Some(_) => {
                return Err(Error::new("routing.strategy must be round-robin or least-busy"));
            }
        };
        Ok(Self { strategy, max_waiting: limit.filter(|_| waits) })
    }
}
