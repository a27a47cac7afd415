//! The log.

use crate::error::Error;
use crate::telemetry::log;
use crate::value::{Function, Value};

pub fn find(name: &str) -> Option<Function> {
    let number = |value: Value| value.as_integer().unwrap_or_default();
    Some(match name {
        "start" => Function::new(|[filter]| log::start(&filter.to_js_string()?)),
        "open" => Function::new(move |[span, sort, name, execution]| {
            log::open(number(span), &sort.to_js_string()?, &name, &execution)
        }),
        "close" => Function::new(move |[span, threw, value]| {
            let outcome = if threw.is_truthy() { Err(Error::Thrown(value)) } else { Ok(value) };
            log::close(number(span), outcome);
            Ok(())
        }),
        _ => return None,
    })
}
