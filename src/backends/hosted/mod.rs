//! Stores whose database the host reaches, as `packages/postgres` does through the host's own
//! driver. Each operation of a port becomes a call of one of its methods, with plain data.
//! `js/backends/hosted.ts` declares those.

pub mod memory;
pub mod runs;

use crate::error::{Error, Result};
use crate::telemetry::log;
use crate::value::{Text, Value};

/// An object whose methods are the operations.
struct Remote(Value);

impl Remote {
    async fn call(&self, operation: &str, arguments: &[Value]) -> Result<Value> {
        log::backend_call("postgres", operation, self.0.call_method_async(operation, arguments))
            .await
    }
}

fn unexpected() -> Error {
    Error::new("The database's package gave an unexpected answer: install the same version of it")
}

fn text(utf8: &str) -> Value {
    Text::from_utf8(utf8).into()
}

fn texts(all: &[String]) -> Value {
    all.iter().map(|it| text(it)).collect()
}

fn read_text(value: &Value) -> Result<String> {
    Ok(value.as_text().ok_or_else(unexpected)?.to_utf8().into_owned())
}

fn read_texts(list: &Value) -> Result<Vec<String>> {
    list.items()?.ok_or_else(unexpected)?.iter().map(read_text).collect()
}

fn read_integer(value: &Value) -> Result<i64> {
    value.as_integer().ok_or_else(unexpected)
}

/// Reads the `fields` of each object of a list.
fn read_rows<T, const N: usize>(
    list: &Value,
    fields: [&'static str; N],
    read: impl Fn([Value; N]) -> Result<T>,
) -> Result<Vec<T>> {
    let rows = list.rows(fields, [])?.ok_or_else(unexpected)?;
    rows.into_iter().map(|(_, fields, [])| read(fields)).collect()
}
