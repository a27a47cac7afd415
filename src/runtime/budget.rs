//! Token budgets: tokens are reserved before a model call, and settled after it.
//!
//! The host keeps the [`Ledger`] and the records, so a budget holds no native memory.

use crate::error::{Error, Result, ensure};
use crate::value::{Signal, Value};

#[derive(Clone, Copy)]
pub struct Ledger {
    limit: u64,
    /// Only `spent` can pass the limit, and with it the safe integers.
    spent: f64,
    reserved: u64,
    granted: u64,
    /// Set for good once a reservation has been exceeded.
    is_closed: bool,
}

impl Ledger {
    pub fn open(limit: &Value) -> Result<Self> {
        let invalid = || Error::new("Token limit must be a positive safe integer");
        let limit = limit.as_positive().ok_or_else(invalid)?;
        Ok(Self { limit, spent: 0.0, reserved: 0, granted: 0, is_closed: false })
    }

    /// Reads back what we gave the host.
    pub fn read(ledger: &Value) -> Result<Self> {
        let [limit, spent, reserved, granted, is_closed] =
            ledger.fields(["limit", "spent", "reserved", "granted", "isClosed"])?;
        Ok(Self {
            limit: count(&limit).unwrap_or_default(),
            spent: spent.as_number().unwrap_or_default(),
            reserved: count(&reserved).unwrap_or_default(),
            granted: count(&granted).unwrap_or_default(),
            is_closed: is_closed.is_truthy(),
        })
    }

    fn remaining(&self) -> u64 {
        if self.is_closed {
            0
        } else {
            self.limit.saturating_sub(self.spent as u64 + self.reserved)
        }
    }

    /// Gives the reservation, which is the beginning of its record.
    pub fn reserve(&mut self, tokens: &Value, scope: Value) -> Result<Value> {
        let has_run = scope.get("runId")?.as_nonblank().is_some();
        let tokens = tokens.as_positive().filter(|_| has_run);
        let tokens = tokens.ok_or_else(|| Error::new("Invalid reservation"))?;
        if tokens > self.remaining() {
            return Err(exceeded("Insufficient unreserved token budget"));
        }
        self.reserved += tokens;
        self.granted += 1;
        Ok(object! { "id" => self.granted - 1, "scope" => scope, "reserved" => tokens })
    }

    /// Has `keep` store the new ledger and the record, and only then fails for an overrun.
    pub fn settle(mut self, reservation: &Value, usage: &Value, keep: &Value) -> Result<()> {
        ensure(reservation.is_defined(), "Reservation already settled")?;
        let reserved = count(&reservation.get("reserved")?).unwrap_or_default();
        let (charged, status) = match reported_total(usage)? {
            Some(total) if total > reserved => (total, "exceeded"),
            Some(total) => (total, "known"),
            None => (reserved, "unknown"),
        };
        self.reserved -= reserved;
        self.spent += charged as f64;
        self.is_closed |= charged > reserved;
        let outcome =
            object! { "charged" => charged, "status" => status, "usage" =>? usage.present() };
        keep.call(&[self.into(), reservation.spread(&outcome)?])?;
        if charged > reserved {
            return Err(exceeded("Provider exceeded its token reservation; budget closed"));
        }
        Ok(())
    }
}

impl From<Ledger> for Value {
    fn from(ledger: Ledger) -> Self {
        object! {
            "limit" => ledger.limit,
            "spent" => ledger.spent,
            "reserved" => ledger.reserved,
            "granted" => ledger.granted,
            "isClosed" => ledger.is_closed,
            "remaining" => ledger.remaining(),
        }
    }
}

/// One call of a `budgetedProvider`. It reserves before it first waits, so concurrent calls cannot
/// overdraw the budget.
pub async fn invoke([provider, budget, options, input, call]: [Value; 5]) -> Result<Value> {
    Signal(call.get("signal")?).check()?;
    let ask = |name| options.call_method(name, std::slice::from_ref(&input));
    let tokens = ask("reserveTokens")?;
    let scope = options.get("scope")?;
    let scope = if scope.is_function() { ask("scope")? } else { scope };
    let settle = budget.call_method("reserve", &[tokens, scope])?;
    let output = provider.call_method_async("invoke", &[input, call]).await;
    let usage = output.as_ref().map_or(Ok(Value::Undefined), |output| output.get("usage"));
    let settled = usage.and_then(|usage| settle.call(std::slice::from_ref(&usage)).map(|_| usage));
    // Usage that cannot be read or copied is unknown. After an overrun, this is refused.
    let usage = settled.inspect_err(|_| drop(settle.call(&[])))?;
    let output = output?;
    let is_accounted =
        !options.get("requireUsage")?.is_truthy() || reported_total(&usage)?.is_some();
    ensure(is_accounted, "Provider usage is unknown; reservation remains charged")?;
    Ok(output)
}

/// `None` if it is missing or invalid. An invalid `totalTokens` does not fall back to the sum.
fn reported_total(usage: &Value) -> Result<Option<u64>> {
    let [total, input, output] = usage.fields(["totalTokens", "inputTokens", "outputTokens"])?;
    let sum = input.as_number().zip(output.as_number()).map(|(input, output)| input + output);
    Ok(count(total.present().unwrap_or(&sum.into())))
}

fn count(value: &Value) -> Option<u64> {
    value.as_integer()?.try_into().ok()
}

fn exceeded(message: &str) -> Error {
    Error::of("BudgetExceededError", message)
}
