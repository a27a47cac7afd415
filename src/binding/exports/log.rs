//! The log.

use crate::error::{Error, Result};
use crate::telemetry::log;
use crate::value::{Text, Value};

exports![start, open, close];

fn start(filter: Text) -> Result<()> {
    log::start(&filter)
}

fn open(span: i64, sort: Text, name: Value, execution: Value) -> Result<()> {
    log::open(span, &sort, &name, &execution)
}

fn close(span: i64, threw: bool, value: Value) -> Result<()> {
    log::close(span, if threw { Err(Error::Thrown(value)) } else { Ok(value) });
    Ok(())
}
